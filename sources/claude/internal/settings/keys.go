package settings

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/jsonedit"
)

// jsonType is the type of a value, as a message names it.
type jsonType string

const (
	aString  jsonType = "a string"
	aNumber  jsonType = "a number"
	aBoolean jsonType = "true or false"
	aList    jsonType = "a list"
	anObject jsonType = "an object"
	null     jsonType = "null"
)

func typeOf(n jsonedit.Node) jsonType {
	switch {
	case n.IsObject():
		return anObject
	case n.IsArray():
		return aList
	case n.IsBool():
		return aBoolean
	case n.Type == gjson.String:
		return aString
	case n.Type == gjson.Number:
		return aNumber
	}
	return null
}

// spelling is the word in the list that differs from word only in case, or "".
func spelling(list, word string) string {
	for known := range strings.FieldsSeq(list) {
		if strings.EqualFold(known, word) {
			return known
		}
	}
	return ""
}

// strictKeys are the settings for which a value of another type makes the agent
// ignore the file. It forgives that in many others, so only these are judged.
var strictKeys = []struct {
	keys  string
	types []jsonType
}{
	{"$schema agent apiKeyHelper awsAuthRefresh awsCredentialExport language model otelHeadersHelper outputStyle plansDirectory " +
		"permissions.defaultMode", []jsonType{aString}},
	{"cleanupPeriodDays", []jsonType{aNumber}},
	{"alwaysThinkingEnabled autoMemoryEnabled disableAllHooks fastMode includeCoAuthoredBy includeGitInstructions prefersReducedMotion " +
		"respectGitignore sandbox.enabled showThinkingSummaries spinnerTipsEnabled verbose", []jsonType{aBoolean}},
	{"allowManagedHooksOnly enableAllProjectMcpServers skipDangerousModePermissionPrompt", []jsonType{aBoolean, null}},
	{"allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements permissions.additionalDirectories permissions.allow " +
		"permissions.ask permissions.deny", []jsonType{aList}},
	{"disabledMcpjsonServers enabledMcpjsonServers", []jsonType{aList, aString}},
	{"enabledPlugins env fileSuggestion permissions sandbox statusLine worktree", []jsonType{anObject}},
	{"attribution", []jsonType{anObject, aBoolean}},
}

const permissionModes = "default acceptEdits plan auto dontAsk bypassPermissions manual"

// checkKeys rejects the file for a known setting with a value that the agent refuses.
func (r *reader) checkKeys(object jsonedit.Node, prefix string) {
	members := object.Items()
	for i, member := range members {
		if isReplaced(members, i) || strings.Contains(member.Key, ".") {
			continue
		}
		key := prefix + member.Key
		for _, strict := range strictKeys {
			if !text.IsOneOf(strict.keys, key) {
				continue
			}
			if slices.Contains(strict.types, typeOf(member)) {
				r.checkValue(key, member)
			} else {
				r.reject(r.line(member), wrongType(member, strict.types[0]))
			}
		}
	}
}

func (r *reader) checkValue(key string, value jsonedit.Node) {
	switch key {
	case "permissions", "sandbox":
		r.checkKeys(value, key+".")
	case "cleanupPeriodDays":
		if value.Num < 1 || value.Num != math.Trunc(value.Num) {
			r.reject(r.line(value), `"cleanupPeriodDays" must be a whole number, and at least 1`)
		}
	case "statusLine", "fileSuggestion":
		if !value.Member("type").Exists() {
			r.reject(r.line(value), fmt.Sprintf(`%q has no "type"; add "type": "command"`, key))
		}
	case "enabledPlugins":
		for _, plugin := range value.Items() {
			if typeOf(plugin) == aString {
				r.reject(r.line(plugin), wrongType(plugin, aBoolean))
			}
		}
	case "permissions.defaultMode":
		switch known := spelling(permissionModes, value.Str); known {
		case "":
			r.Doubts = append(r.Doubts, r.at(value, verdict.LevelWarning.Because("unknown-value",
				"interlock does not know the mode %s; if Claude Code does not either, it ignores this whole file", brief(value.Raw))))
		case value.Str:
		default:
			r.reject(r.line(value), fmt.Sprintf(`there is no mode %q; write "defaultMode": %q`, value.Str, known))
		}
	}
}

// wrongType says what a member must be, and writes its value that way if it can. It
// quotes no other value, since settings hold secrets.
func wrongType(member jsonedit.Node, want jsonType) string {
	var mended string
	switch inner := gjson.Parse(member.Str); {
	case typeOf(member) == aString && want == aList:
		mended = "[" + member.Raw + "]"
	case want == aBoolean && inner.IsBool() && inner.Raw == member.Str, want == aNumber && inner.Type == gjson.Number && inner.Raw == member.Str:
		mended = member.Str
	}
	message := fmt.Sprintf("%q must be %s, not %s", member.Key, want, strings.Replace(string(typeOf(member)), string(aBoolean), member.Raw, 1))
	if mended != "" {
		message += fmt.Sprintf("; write %q: %s", member.Key, brief(mended))
	}
	return message
}

// brief bounds text from the file for use in a message.
func brief(s string) string { return text.Cut(s, 120) }
