package hookfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/jsonedit"
)

// deepestSearch is how far down hooks are looked for where they do not belong.
const deepestSearch = 5

// ReadHooks reads the hooks under a file's root, and any that have strayed beside them.
func (f *File) ReadHooks(root jsonedit.Node) {
	for _, member := range root.Items() {
		if member.Key != "hooks" {
			f.FindMisplaced(member, 0)
		}
	}
	if hooks := root.Member("hooks"); hooks.Exists() {
		f.ReadEvents(hooks)
	}
}

// ReadEvents reads the object that has a list of entries for each event.
func (f *File) ReadEvents(hooks jsonedit.Node) {
	if !hooks.IsObject() {
		f.malformed(hooks, hooks, "", `"hooks" must be an object with a list for each event, not `+string(TypeOf(hooks))+`; write "hooks": {"EVENT": [...]}`)
		return
	}
	events := hooks.Items()
	for i, event := range events {
		switch known := text.IsOneOf(f.rules.Events, event.Key); {
		case text.IsOneOf(f.rules.OtherKeys, event.Key), f.rules.AllowsNullEvent && TypeOf(event) == Null:
		case f.rules.LastKeyWins && IsReplaced(events, i):
			f.MarkReplaced(event, event.Key)
		case !known && f.rules.Thorough && !event.IsArray():
			listed := len(f.Hooks)
			if f.FindMisplaced(event, 0); len(f.Hooks) == listed && !isForPeople(event.Key) {
				f.markDead(event, event.Key, f.At(event, f.unknownEvent(event.Key)), 0)
			}
		case !known:
			f.markDead(event, event.Key, f.At(event, f.unknownEvent(event.Key)), 0)
		case !f.rules.LastKeyWins && hooks.Member(event.Key).Index != event.Index:
			f.malformed(event, event, event.Key, fmt.Sprintf("%q comes again further down; merge the two", event.Key))
		case !event.IsArray():
			f.malformed(event, event, event.Key, fmt.Sprintf("%q must be a list of entries, not %s; put [ ] around it", event.Key, TypeOf(event)))
		default:
			for group, entry := range event.Items() {
				f.readEntry(event.Key, group, entry)
			}
		}
	}
}

// readEntry reads one matcher with its hooks.
func (f *File) readEntry(event string, group int, entry jsonedit.Node) {
	hooks, written := entry.Member("hooks"), entry.Member("matcher")
	if !hooks.IsArray() {
		var matcher string
		if written.Str != "" {
			matcher = fmt.Sprintf(`"matcher": %q, `, text.Clean(written.Str))
		}
		why := fmt.Sprintf(`an entry under %s has no "hooks" list; write {%s"hooks": [{"type": "command", "command": "..."}]}`, event, matcher)
		if f.rules.AllowsBareEntry && entry.IsObject() && !hooks.Exists() {
			f.markDead(entry, event, f.At(entry, Malformed(why)), 0)
		} else {
			f.malformed(entry, entry, event, why)
		}
		return
	}
	if written.Exists() && TypeOf(written) != AString && (TypeOf(written) != Null || !f.rules.AllowsNullMatcher) {
		culprit, why := entry, WrongType(written, AString)
		if f.rules.Thorough {
			culprit, why = written, why+joinedNames(written)
		}
		f.malformed(entry, culprit, event, why)
		return
	}
	shared := Hook{Group: group}
	if TypeOf(written) == AString {
		shared.WrittenMatcher = new(strings.Clone(written.Str))
	}
	matcher, findings := f.rules.Matcher(event, strings.Clone(written.Str))
	f.Note(&shared, written, findings...)
	if f.rules.Entry != nil {
		f.rules.Entry(f, &shared, entry)
	}
	for i, node := range hooks.Items() {
		if culprit, why := f.shapeFault(node); why != "" {
			first := len(f.Hooks)
			f.malformed(node, culprit, event, why)
			if f.rules.Thorough {
				f.Hooks[first].Matcher = matcher
			}
			continue
		}
		hook := shared
		hook.Declared, hook.Index = f.declare(event, node, slices.Clone(shared.Findings)...), i
		hook.Matcher = matcher
		f.rules.Hook(f, &hook, node)
		f.Hooks = append(f.Hooks, hook)
	}
}

// joinedNames advises how to write a matcher that is a list of names, or gives "".
func joinedNames(matcher jsonedit.Node) string {
	var names []string
	for _, item := range matcher.Items() {
		names = append(names, item.Str)
	}
	if !matcher.IsArray() || slices.Contains(names, "") {
		return ""
	}
	return Offer("matcher", strings.Join(names, "|"))
}

func (f *File) shapeFault(hook jsonedit.Node) (culprit jsonedit.Node, why string) {
	switch {
	case !hook.IsObject():
		return hook, fmt.Sprintf(`a hook must be an object, not %s; write {"type": "command", "command": "..."}`, TypeOf(hook))
	case f.rules.Shape != nil:
		return f.rules.Shape(hook)
	}
	return hook, ""
}

// declare makes the declaration of a hook, on the line that says what the hook does.
func (f *File) declare(event string, node jsonedit.Node, findings ...verdict.Finding) verdict.Declared {
	d := f.rules.Declare(node)
	if action, found := f.actionOf(node); found {
		node = action
	}
	d.Event, d.File, d.Line, d.Since, d.Findings = strings.Clone(event), f.Path, f.lineAt(node.Begin()), f.Modified, findings
	d.Matcher, _ = f.rules.Matcher(event, "")
	return d
}

// actionOf finds the last member of a hook that is one of the agent's ActionKeys.
func (f *File) actionOf(node jsonedit.Node) (action jsonedit.Node, found bool) {
	for _, member := range node.Items() {
		if text.IsOneOf(f.rules.ActionKeys, member.Key) {
			action, found = member, true
		}
	}
	return action, found
}

// malformed notes a part that the agent refuses for the fault at culprit.
func (f *File) malformed(part, culprit jsonedit.Node, event, why string) {
	finding, before := f.At(culprit, Malformed(why)), len(f.Hooks)
	f.markDead(part, event, finding, 0)
	if f.rules.Thorough && event != "" && len(f.Hooks) == before {
		f.Hooks = append(f.Hooks, Hook{Declared: f.declare(event, part, finding)})
	}
	if f.rules.RejectsUnder != nil && f.rules.RejectsUnder(event) {
		f.Reject(culprit, why)
	}
}

// markDead lists whatever looks like a hook within a part that the agent does not use.
func (f *File) markDead(part jsonedit.Node, event string, why verdict.Finding, depth int) {
	if named := Spelling(f.rules.Events, part.Key); event == "" && (named == part.Key || !f.rules.Thorough) {
		event = named
	}
	_, hasAction := f.actionOf(part)
	mayBeCommand := part.Key == ""
	if f.rules.Thorough {
		mayBeCommand = event != "" && (part.Key == "" || part.Key == event) && (why.Code == CodeMalformed || (why.Code == "event-name" && depth <= 1))
	}
	if hasAction || (mayBeCommand && TypeOf(part) == AString) {
		if f.rules.Thorough {
			event = cmp.Or(event, part.Member("event").Str)
		}
		f.Hooks = append(f.Hooks, Hook{Declared: f.declare(event, part, why)})
		return
	}
	first := len(f.Hooks)
	for _, item := range part.Items() {
		if depth < deepestSearch && item.Key != "matcher" {
			f.markDead(item, event, why, depth+1)
		}
	}
	if written := part.Member("matcher").Str; written != "" && f.rules.Thorough {
		matcher, _ := f.rules.Matcher(event, strings.Clone(written))
		for i := first; i < len(f.Hooks); i++ {
			f.Hooks[i].Matcher = matcher
		}
	}
}

// FindMisplaced looks for an event's entries in a member that is not directly under "hooks".
func (f *File) FindMisplaced(member jsonedit.Node, depth int) {
	event := Spelling(f.rules.Events, member.Key)
	isEntry := func(entry jsonedit.Node) bool { return entry.Member("hooks").IsArray() }
	switch {
	case event != "" && member.IsArray() && (!f.rules.Thorough || slices.ContainsFunc(member.Items(), isEntry)):
		why := NotUnderHooks(member.Key, event)
		if f.rules.Misplaced != nil {
			why = f.rules.Misplaced(member, event, why)
		}
		f.markDead(member, event, f.At(member, verdict.LevelDead.Because("misplaced", "%s", why)), 0)
	case f.rules.Thorough && depth < deepestSearch:
		for _, item := range member.Items() {
			if item.Key != "" {
				f.FindMisplaced(item, depth+1)
			}
		}
	}
}

// MarkReplaced lists the hooks in a member whose key comes again.
func (f *File) MarkReplaced(member jsonedit.Node, event string) {
	why := verdict.LevelDead.Because("duplicate-key", "%q comes again further down, and only the last counts; merge the two", member.Key)
	f.markDead(member, event, f.At(member, why), 0)
}
