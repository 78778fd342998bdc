package settings

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"interlock/model/text"
	"interlock/model/verdict"
	"interlock/sources/internal/hookfile"
	"interlock/sources/internal/jsonedit"
)

// strictKeys are the settings for which a value of another type makes the agent
// ignore the file. It forgives that in many others, so only these are judged.
var strictKeys = []struct {
	keys  string
	types []hookfile.Type
}{
	{"$schema agent apiKeyHelper awsAuthRefresh awsCredentialExport language model otelHeadersHelper outputStyle plansDirectory " +
		"permissions.defaultMode", []hookfile.Type{hookfile.AString}},
	{"cleanupPeriodDays", []hookfile.Type{hookfile.ANumber}},
	{"alwaysThinkingEnabled autoMemoryEnabled disableAllHooks fastMode includeCoAuthoredBy includeGitInstructions prefersReducedMotion " +
		"respectGitignore sandbox.enabled showThinkingSummaries spinnerTipsEnabled verbose", []hookfile.Type{hookfile.ABoolean}},
	{"allowManagedHooksOnly enableAllProjectMcpServers skipDangerousModePermissionPrompt", []hookfile.Type{hookfile.ABoolean, hookfile.Null}},
	{"allowedHttpHookUrls availableModels claudeMdExcludes companyAnnouncements permissions.additionalDirectories permissions.allow " +
		"permissions.ask permissions.deny", []hookfile.Type{hookfile.AList}},
	{"disabledMcpjsonServers enabledMcpjsonServers", []hookfile.Type{hookfile.AList, hookfile.AString}},
	{"enabledPlugins env fileSuggestion permissions sandbox statusLine worktree", []hookfile.Type{hookfile.AnObject}},
	{"attribution", []hookfile.Type{hookfile.AnObject, hookfile.ABoolean}},
}

const permissionModes = "default acceptEdits plan auto dontAsk bypassPermissions manual"

// checkKeys rejects the file for a known setting with a value that the agent refuses.
func (r *reader) checkKeys(object jsonedit.Node, prefix string) {
	members := object.Items()
	for i, member := range members {
		if hookfile.IsReplaced(members, i) || strings.Contains(member.Key, ".") {
			continue
		}
		key := prefix + member.Key
		for _, strict := range strictKeys {
			if !text.IsOneOf(strict.keys, key) {
				continue
			}
			if slices.Contains(strict.types, hookfile.TypeOf(member)) {
				r.checkValue(key, member)
			} else {
				r.Reject(member, hookfile.WrongType(member, strict.types[0]))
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
			r.Reject(value, `"cleanupPeriodDays" must be a whole number, and at least 1`)
		}
	case "statusLine", "fileSuggestion":
		if !value.Member("type").Exists() {
			r.Reject(value, fmt.Sprintf(`%q has no "type"; add "type": "command"`, key))
		}
	case "enabledPlugins":
		for _, plugin := range value.Items() {
			if hookfile.TypeOf(plugin) == hookfile.AString {
				r.Reject(plugin, hookfile.WrongType(plugin, hookfile.ABoolean))
			}
		}
	case "permissions.defaultMode":
		switch known := hookfile.Spelling(permissionModes, value.Str); known {
		case "":
			r.doubts = append(r.doubts, r.At(value, verdict.LevelWarning.Because("unknown-value",
				"interlock does not know the mode %s; if Claude Code does not either, it ignores this whole file", hookfile.Brief(value.Raw))))
		case value.Str:
		default:
			r.Reject(value, fmt.Sprintf(`there is no mode %q; write "defaultMode": %q`, value.Str, known))
		}
	}
}
