package testrig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// MockAPI stands in for the APIs of all three agents. It obeys the newest prompt of each
// conversation, whose steps are separated by " ;; " and taken one for each reply:
//
//	RUN:command        one Bash call
//	AGENT:prompt       one subagent
//	SEND:session text  one message to another session
//	TOOL:name json     one call of any tool
//	WAIT:name step     that step, but not before Release(name)
//	ASK:command        one that needs an approval, in Codex
//	CODE:script        one script, in Codex's code mode
//	FAIL               HTTP 400
//
// For Claude Code, a step may be several calls in one reply, with " ++ " between them,
// and one that begins with "FULL:" reports a full context, so that the agent compacts.
// Each call passes the server's check that auto mode asks for.
// Anything else is answered with "ok". Within a step, " %% " stands for " ;; ". A
// pushed message is obeyed if it holds "DO steps END". On scripts what no prompt can.
type MockAPI struct {
	mu       sync.Mutex
	replies  int
	seen     strings.Builder
	gates    map[string]chan struct{}
	awaiting map[string]bool
	scripted []scriptedStep
}

type scriptedStep struct{ cue, step string }

// On has a step taken once, in place of any prompt's, by the first request of Claude
// Code's whose conversation holds the cue.
func (api *MockAPI) On(cue, step string) {
	api.mu.Lock()
	defer api.mu.Unlock()
	api.scripted = append(api.scripted, scriptedStep{cue, step})
}

func (api *MockAPI) stepFor(request apiRequest, conversation []byte) string {
	api.mu.Lock()
	defer api.mu.Unlock()
	at := slices.IndexFunc(api.scripted, func(s scriptedStep) bool { return bytes.Contains(conversation, []byte(s.cue)) })
	if at < 0 || len(request.Tools) == 0 {
		return request.nextStep()
	}
	step := api.scripted[at].step
	api.scripted = slices.Delete(api.scripted, at, at+1)
	return step
}

func serveMockAPI(t testing.TB, listener net.Listener) *MockAPI {
	api := &MockAPI{gates: map[string]chan struct{}{}, awaiting: map[string]bool{}}
	server := &http.Server{Handler: http.HandlerFunc(api.answer)}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return api
}

// Saw reports whether text was in a conversation that reached the model.
func (api *MockAPI) Saw(text string) bool {
	api.mu.Lock()
	defer api.mu.Unlock()
	return strings.Contains(api.seen.String(), text)
}

// Waits reports whether a request has come to the WAIT step of that name.
func (api *MockAPI) Waits(name string) bool {
	api.mu.Lock()
	defer api.mu.Unlock()
	return api.awaiting[name]
}

// Release lets the WAIT step of that name go on, now or whenever it is reached.
func (api *MockAPI) Release(name string) { close(api.gate(name, false)) }

func (api *MockAPI) gate(name string, awaited bool) chan struct{} {
	api.mu.Lock()
	defer api.mu.Unlock()
	if api.gates[name] == nil {
		api.gates[name] = make(chan struct{})
	}
	api.awaiting[name] = api.awaiting[name] || awaited
	return api.gates[name]
}

type apiRequest struct {
	Model    string
	Stream   bool
	Tools    []struct{ Name string }
	Messages []apiMessage
}

type apiMessage struct {
	Role    string
	Content json.RawMessage
}

func (api *MockAPI) answer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if api.answerOthers(w, r, body) {
		return
	}
	var request apiRequest
	w.Header().Set("Content-Type", "application/json")
	switch {
	case strings.Contains(r.URL.Path, "count_tokens"):
		fmt.Fprint(w, `{"input_tokens": 10}`)
		return
	case r.URL.Path != "/v1/messages" || json.Unmarshal(body, &request) != nil:
		http.Error(w, "{}", http.StatusNotFound)
		return
	}
	var conversation []byte
	for _, message := range request.Messages {
		conversation = append(conversation, message.Content...)
	}
	if id, step, goesOn := api.take(w, r, conversation, api.stepFor(request, conversation)); goesOn {
		reply(w, request, id, step)
	}
}

// take notes a request, and does what a step asks of the API itself. It gives what is
// left of the step, unless the request is over.
func (api *MockAPI) take(w http.ResponseWriter, r *http.Request, conversation []byte, step string) (id int, rest string, goesOn bool) {
	api.mu.Lock()
	api.replies++
	id = api.replies
	api.seen.Write(conversation)
	api.mu.Unlock()

	if rest, waits := strings.CutPrefix(step, "WAIT:"); waits {
		var name string
		name, step, _ = strings.Cut(rest, " ")
		select {
		case <-api.gate(name, true):
		case <-r.Context().Done():
			return id, "", false
		}
	}
	if strings.HasPrefix(step, "FAIL") {
		http.Error(w, `{"type": "error", "error": {"type": "invalid_request_error", "code": 400, "message": "mock failure"}}`, http.StatusBadRequest)
		return id, "", false
	}
	return id, step, true
}

var (
	notAPrompt   = regexp.MustCompile(`^(<system-reminder|<local-command|<command-|\w+(:\w+)? hook )`)
	typedSteps   = regexp.MustCompile(`^(RUN|AGENT|SEND|TOOL|WAIT|FULL|CODE):`)
	pushedSteps  = regexp.MustCompile(`DO (.*) END`)
	escapedSteps = strings.NewReplacer(" %% ", " ;; ")
)

// prompt is the last text of a message that somebody addressed to the model.
func (m apiMessage) prompt() (prompt string, found bool) {
	type block struct{ Type, Text string }
	blocks := []block{{Type: "text"}}
	if json.Unmarshal(m.Content, &blocks[0].Text) != nil {
		_ = json.Unmarshal(m.Content, &blocks)
	}
	for _, b := range blocks {
		isNotice := strings.Contains(b.Text, "<task-notification>") && pushedSteps.MatchString(b.Text)
		if m.Role == "user" && b.Type == "text" && (isNotice || !notAPrompt.MatchString(b.Text)) {
			prompt, found = b.Text, true
		}
	}
	return prompt, found
}

// nextStep goes by the newest prompt alone, since failed and interrupted ones stay
// in the history. A request without tools is not the conversation's own.
func (r apiRequest) nextStep() string {
	taken := 0
	for _, message := range slices.Backward(r.Messages) {
		prompt, found := message.prompt()
		if message.Role == "assistant" {
			taken++
		}
		if !found {
			continue
		}
		if pushed := pushedSteps.FindStringSubmatch(prompt); pushed != nil && !typedSteps.MatchString(prompt) {
			prompt = pushed[1]
		}
		if steps := strings.Split(prompt, " ;; "); taken < len(steps) && len(r.Tools) > 0 {
			return strings.TrimSpace(steps[taken])
		}
		break
	}
	return ""
}

func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

// toolCall is the tool that a step asks for, if any, and its input as JSON.
func toolCall(step string) (tool, input string) {
	verb, rest, _ := strings.Cut(step, ":")
	first, others, _ := strings.Cut(rest, " ")
	switch verb {
	case "RUN":
		return "Bash", `{"description": "mock", "command": ` + quote(rest) + `}`
	case "AGENT":
		return "Agent", `{"description": "mock", "subagent_type": "general-purpose", "prompt": ` + quote(escapedSteps.Replace(rest)) + `}`
	case "SEND":
		return "SendMessage", `{"summary": "mock", "to": ` + quote(first) + `, "message": ` + quote(escapedSteps.Replace(others)) + `}`
	case "TOOL":
		return first, escapedSteps.Replace(others)
	}
	return "", ""
}

func reply(w http.ResponseWriter, request apiRequest, id int, step string) {
	tokens := 10
	if rest, isFull := strings.CutPrefix(step, "FULL:"); isFull {
		tokens, step = 990_000, rest
	}
	message := fmt.Sprintf(`"id": "msg_%d", "type": "message", "role": "assistant", "model": %s, "usage": {"input_tokens": %d, "output_tokens": 1}`,
		id, quote(request.Model), tokens)
	if !request.Stream {
		fmt.Fprintf(w, `{%s, "content": [{"type": "text", "text": "ok"}], "stop_reason": "end_turn"}`, message)
		return
	}
	events, stop := [][2]string{{"message_start", `, "message": {` + message + `, "content": [], "stop_reason": null}`}}, "end_turn"
	var passed []string
	for i, call := range strings.Split(step, " ++ ") {
		block, delta, index := `{"type": "text", "text": ""}`, `{"type": "text_delta", "text": "ok"}`, fmt.Sprint(`, "index": `, i)
		if tool, input := toolCall(call); tool != "" {
			block = fmt.Sprintf(`{"type": "tool_use", "id": "toolu_%d_%d", "name": %s, "input": {}}`, id, i, quote(tool))
			delta, stop = `{"type": "input_json_delta", "partial_json": `+quote(input)+`}`, "tool_use"
			passed = append(passed, fmt.Sprintf(`"toolu_%d_%d": {"type": "evaluated", "outcome": "not_flagged"}`, id, i))
		}
		events = append(events, [][2]string{
			{"content_block_start", index + `, "content_block": ` + block},
			{"content_block_delta", index + `, "delta": ` + delta},
			{"content_block_stop", index},
		}...)
	}
	checks := `"safeguard_results": [{"type": "dangerous_tool_use", "status": {"type": "available", "tool_uses": {` + strings.Join(passed, ", ") + `}}}]`
	events = append(events, [2]string{"message_delta", `, "delta": {"stop_reason": "` + stop + `", ` + checks + `}, "usage": {"output_tokens": 1}`}, [2]string{"message_stop"})
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\": %[1]q%s}\n\n", event[0], event[1])
	}
}
