package testrig

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// answerOthers serves Codex and Gemini CLI, and reports whether the request was theirs.
func (api *MockAPI) answerOthers(w http.ResponseWriter, r *http.Request, body []byte) bool {
	request := gjson.ParseBytes(body)
	switch path := r.URL.Path; {
	case strings.HasSuffix(path, "/responses") && r.Method == http.MethodPost:
		if id, step, goesOn := api.take(w, r, []byte(request.Get("input").Raw), codexStep(request)); goesOn {
			replyToCodex(w, request, id, step)
		}
	case strings.HasSuffix(path, ":countTokens"):
		fmt.Fprint(w, `{"totalTokens": 10}`)
	case strings.HasSuffix(path, "enerateContent"):
		if _, step, goesOn := api.take(w, r, []byte(request.Get("contents").Raw), geminiStep(request)); goesOn {
			replyToGemini(w, request, strings.Contains(path, ":stream"), step)
		}
	default:
		return false
	}
	return true
}

// stepAfter is the step of a prompt that follows so many tool calls.
func stepAfter(prompt string, taken int) string {
	if pushed := pushedSteps.FindStringSubmatch(prompt); pushed != nil && !typedSteps.MatchString(prompt) {
		prompt = pushed[1]
	}
	if steps := strings.Split(prompt, " ;; "); taken < len(steps) {
		return strings.TrimSpace(steps[taken])
	}
	return ""
}

// isPrompt tells what was addressed to the model from the context that an agent adds.
func isPrompt(text string) bool {
	return text != "" && !strings.HasPrefix(strings.TrimSpace(text), "<") && !strings.HasPrefix(text, "# AGENTS")
}

func codexStep(request gjson.Result) string {
	if request.Get("text.format.schema").Exists() { // It asks for a title.
		return ""
	}
	taken := 0
	for _, item := range slices.Backward(request.Get("input").Array()) {
		if output := item.Get("output").Str; strings.HasPrefix(output, "<codex_delegation>") {
			return stepAfter(output, taken)
		}
		if kind := item.Get("type").Str; kind == "function_call" || kind == "custom_tool_call" {
			taken++
		}
		if text := item.Get("content.@reverse.0.text").Str; item.Get("role").Str == "user" && isPrompt(text) {
			return stepAfter(text, taken)
		}
	}
	return ""
}

func replyToCodex(w http.ResponseWriter, request gjson.Result, id int, step string) {
	var fields []string
	for _, name := range request.Get("text.format.schema.properties.@keys").Array() {
		fields = append(fields, name.Raw+`: "Mock title"`)
	}
	text := "ok"
	if len(fields) > 0 {
		text = "{" + strings.Join(fields, ", ") + "}"
	}
	item := fmt.Sprintf(`{"type": "message", "id": "msg_%d", "role": "assistant", "content": [{"type": "output_text", "text": %s}]}`, id, quote(text))
	call := func(tool, arguments string) {
		name := `"name": ` + quote(tool)
		if namespace, inner, found := strings.Cut(tool, "."); found {
			name = fmt.Sprintf(`"namespace": %q, "name": %q`, namespace, inner)
		}
		item = fmt.Sprintf(`{"type": "function_call", "id": "fc_%d", "call_id": "call_%[1]d", %s, "arguments": %s}`, id, name, quote(arguments))
	}
	switch verb, rest, _ := strings.Cut(step, ":"); verb {
	case "RUN":
		call("exec_command", `{"yield_time_ms": 30000, "cmd": `+quote(rest)+`}`)
	case "ASK":
		call("exec_command", `{"sandbox_permissions": "require_escalated", "justification": "mock", "cmd": `+quote(rest)+`}`)
	case "AGENT":
		call("multi_agent_v1.spawn_agent", `{"message": `+quote(escapedSteps.Replace(rest))+`}`)
	case "TOOL":
		call(toolCall(step))
	case "CODE":
		item = fmt.Sprintf(`{"type": "custom_tool_call", "id": "ctc_%d", "call_id": "call_%[1]d", "name": "exec", "input": %s}`, id, quote(rest))
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range [][2]string{
		{"response.created", fmt.Sprintf(`"response": {"id": "resp_%d"}`, id)},
		{"response.output_item.done", `"output_index": 0, "item": ` + item},
		{"response.completed", fmt.Sprintf(`"response": {"id": "resp_%d", "usage": {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}}`, id)},
	} {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\": %[1]q, %s}\n\n", event[0], event[1])
	}
}

func geminiStep(request gjson.Result) string {
	if !request.Get("tools.0.functionDeclarations").Exists() {
		return ""
	}
	taken := 0
	for _, content := range slices.Backward(request.Get("contents").Array()) {
		for _, part := range slices.Backward(content.Get("parts").Array()) {
			if part.Get("functionCall").Exists() {
				taken++
			}
			if text := part.Get("text").Str; content.Get("role").Str == "user" && isPrompt(text) {
				return stepAfter(text, taken)
			}
		}
	}
	return ""
}

func replyToGemini(w http.ResponseWriter, request gjson.Result, streams bool, step string) {
	part := `{"text": "ok"}`
	switch tool, input := toolCall(step); {
	case tool == "Bash":
		part = `{"functionCall": {"name": "run_shell_command", "args": ` + input + `}}`
	case tool != "":
		part = `{"functionCall": {"name": ` + quote(tool) + `, "args": ` + input + `}}`
	case request.Get("generationConfig.responseMimeType").Str == "application/json":
		part = `{"text": ` + quote(`{"reasoning": "mock", "next_speaker": "user"}`) + `}`
	}
	answer := `{"candidates": [{"index": 0, "content": {"role": "model", "parts": [` + part + `]}, "finishReason": "STOP"}], ` +
		`"usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 1, "totalTokenCount": 11}}`
	if !streams {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, answer)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", answer)
}
