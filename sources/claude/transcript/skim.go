package transcript

// Nearly all of a transcript is replies, results of tools and runs of hooks, of which a
// few short fields matter. This file picks those out, several times faster than decoding
// the line would. Any line that it is not sure of is left to the decoder.

// skim fills r as decoding the line would, except for the text of the conversation. It
// reports false if that text may matter, or if anything in the line is unusual.
func (r *record) skim(line []byte) bool {
	*r = record{Message: message{Content: r.Message.Content[:0]}}
	s := &scanner{line: line}
	for more := s.enter('{', '}'); more; more = s.more('}') {
		switch string(s.key()) {
		case "type":
			r.Type = s.text()
		case "subtype":
			r.Subtype = s.text()
		case "timestamp":
			r.Timestamp = s.text()
		case "toolUseID", "toolUseId":
			r.ToolUseID = s.text()
		case "permissionMode":
			r.Mode = s.text()
		case "gitBranch":
			r.Branch = s.text()
		case "sessionId":
			r.SessionID = s.text()
		case "requestSessionId":
			r.CopiedFrom = s.text()
		case "toolCallEnded":
			r.CallEnded = s.text()
		case "toolDenialKind":
			r.DenialKind = s.text()
		case "isSidechain":
			r.Sidechain = s.boolean()
		case "isApiErrorMessage":
			r.APIError = s.boolean()
		case "message":
			r.Message.skim(s)
		case "attachment":
			r.Attachment.skim(s)
		case "permissionDecision":
			r.Permission.skim(s)
		case "origin", "rowSource", "hookInfos", "hookFeedback", "promptHookNotice":
			return false
		default:
			s.skip()
		}
	}
	s.peek()
	return !s.gaveUp && s.at == len(line) && !r.needsText()
}

// needsText reports whether the line may be a prompt, a push, or a hook's run in prose.
func (r *record) needsText() bool {
	for i := range r.Message.Content {
		if r.Message.Content[i].Name == "Monitor" {
			return true
		}
	}
	switch r.Type {
	case "user":
		return r.Message.Content.first().Type != "tool_result"
	case "attachment":
		return r.Attachment.Type == "queued_command" || r.Attachment.Type == "teammate_mailbox" || r.Attachment.Type == "hook_stopped_continuation"
	}
	return r.Subtype == "local_command"
}

func (m *message) skim(s *scanner) {
	for more := s.enter('{', '}'); more; more = s.more('}') {
		switch key := s.key(); {
		case string(key) == "model":
			m.Model = s.text()
		case string(key) == "stop_reason" && s.peek() == '"':
			m.StopReason = s.text()
		case string(key) == "content" && s.peek() == '[':
			for more := s.enter('[', ']'); more; more = s.more(']') {
				m.Content = append(m.Content, skimBlock(s))
			}
		default:
			s.skip()
		}
	}
}

func skimBlock(s *scanner) (b block) {
	for more := s.enter('{', '}'); more; more = s.more('}') {
		switch string(s.key()) {
		case "type":
			b.Type = s.text()
		case "id":
			b.ID = s.text()
		case "name":
			b.Name = s.text()
		case "tool_use_id":
			b.ToolUseID = s.text()
		case "is_error":
			b.IsError = s.boolean()
		default:
			s.skip()
		}
	}
	return b
}

func (a *attachment) skim(s *scanner) {
	for more := s.enter('{', '}'); more; more = s.more('}') {
		switch string(s.key()) {
		case "type":
			a.Type = s.text()
		case "hookName":
			a.HookName = s.text()
		case "hookEvent":
			a.HookEvent = s.text()
		case "toolUseID":
			a.ToolUseID = s.text()
		case "command":
			a.Command = s.text()
		case "stdout":
			a.Stdout = s.text()
		case "stderr":
			a.Stderr = s.text()
		case "exitCode":
			a.ExitCode = new(s.integer())
		case "durationMs":
			a.DurationMS = float64(s.integer())
		case "timedOut", "blockingError":
			s.giveUp()
		default:
			s.skip()
		}
	}
}

// skim gives up on a hook's decision, whose reason is in the text of the result.
func (p *permission) skim(s *scanner) {
	for more := s.enter('{', '}'); more; more = s.more('}') {
		switch string(s.key()) {
		case "decision":
			p.Decision = s.text()
		case "source":
			p.Source = s.text()
		default:
			s.skip()
		}
	}
	if p.Source == "hook" {
		s.giveUp()
	}
}
