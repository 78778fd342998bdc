package gemini

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/platform"
	"interlock/model/text"
	"interlock/sources/gemini/internal/settings"
	"interlock/sources/internal/file"
	"interlock/sources/internal/hookfile"
	"interlock/sources/internal/jsonedit"
)

// layer is one file that may declare hooks.
type layer struct {
	*settings.Settings
	err error
	// isProjects is set for the project's own file, which counts only in a trusted folder.
	isProjects bool
	// extension is the folder of the extension that it belongs to, if any.
	extension string
}

func readLayer(scope *core.Scope, path string) layer {
	s, err := evidence.File(scope.Cache, path, settings.Read)
	if content, found := scope.Proposed(path); found {
		s = settings.ParseAt(path, content, scope.Cache.Now())
	}
	return layer{Settings: cmp.Or(s, &settings.Settings{File: &hookfile.File{Path: path}}), err: err}
}

func userSettings(profile string) string { return filepath.Join(profile, "settings.json") }

// layers is all that decides which hooks a session has.
type layers struct {
	// all goes from the weakest to the strongest, and then has the extensions.
	all []layer
	dir string
	// untrusted says why no hook runs in the folder, and trustErr why that cannot be told.
	untrusted string
	trustErr  error
	// unasked is set if the person has not yet said whether they trust the folder.
	unasked bool
}

// layersFor reads the files of a session in dir, which may be "". isTrusted is set for a
// folder that needs no look at the rules on trust, as when the guard has run there.
func (a *Agent) layersFor(scope *core.Scope, started launch, dir string, isTrusted bool) layers {
	profile, systemDir := started.profile(a.home), "/etc/gemini-cli"
	if platform.IsMacOS {
		systemDir = "/Library/Application Support/GeminiCli"
	}
	system := started.Path("GEMINI_CLI_SYSTEM_SETTINGS_PATH", filepath.Join(systemDir, "settings.json"))
	defaults := started.Path("GEMINI_CLI_SYSTEM_DEFAULTS_PATH", filepath.Join(filepath.Dir(system), "system-defaults.json"))
	l := layers{dir: dir, all: []layer{readLayer(scope, defaults), readLayer(scope, userSettings(profile)), readLayer(scope, system)}}
	if !filepath.IsAbs(dir) {
		return l
	}
	if !isTrusted {
		l.untrusted, l.trustErr = l.judgeTrust(scope, started, profile)
	}
	if own := filepath.Join(dir, ".gemini"); own != profile {
		project := readLayer(scope, userSettings(own))
		project.isProjects = true
		l.all = slices.Insert(l.all, len(l.all)-1, project)
	}
	l.all = append(l.all, extensionLayers(scope, profile, dir)...)
	return l
}

// disabledBy is what turns off the hook of that name, or "".
func (l layers) disabledBy(name string) (by string) {
	for _, layer := range l.all {
		if layer.extension != "" || (layer.isProjects && l.untrusted != "") {
			continue
		}
		if slices.Contains(layer.Disabled, name) {
			return "hooksConfig.disabled in " + layer.Path
		}
		if layer.HooksOn != nil {
			by = map[bool]string{false: "hooksConfig.enabled in " + layer.Path}[*layer.HooksOn]
		}
	}
	return by
}

// judgeTrust says why the folder is not trusted, or gives "".
func (l *layers) judgeTrust(scope *core.Scope, started launch, profile string) (string, error) {
	checks := true
	for _, layer := range l.all {
		checks = *cmp.Or(layer.ChecksTrust, &checks)
	}
	switch forced := started.Variables["GEMINI_CLI_TRUST_WORKSPACE"]; {
	case started.Variables["GEMINI_RESTRICTED_MODE"] == "true" || (forced == "false" && !started.Has("--skip-trust")):
		return "Gemini CLI runs no hook from its settings here, because its environment says to trust no folder", nil
	case forced == "true" || started.Has("--skip-trust") || !checks || started.Variables["GEMINI_CLI_IDE_SERVER_PORT"] != "":
		return "", nil // An editor decides for itself, and we cannot see what.
	}
	rules, err := evidence.File(scope.Cache, started.Path("GEMINI_CLI_TRUSTED_FOLDERS_PATH", filepath.Join(profile, "trustedFolders.json")), readTrust)
	level := rules.levelOf(scope, l.dir)
	if err != nil || strings.HasPrefix(level, "TRUST_") {
		return "", err
	}
	l.unasked = level == ""
	return "Gemini CLI runs no hook from its settings in " + l.dir + ", because you have not trusted that folder; type /permissions in `gemini` there", nil
}

// trustRules gives the level of each path.
type trustRules map[string]string

func readTrust(path string) (rules trustRules, err error) {
	content, _, err := file.ReadSettings(path)
	if err != nil || len(content) == 0 {
		return nil, err
	}
	content = []byte(jsonedit.WithoutComments(string(content)))
	err = file.ExplainJSON(json.Unmarshal(content, &rules), content)
	for _, level := range rules {
		if err == nil && !text.IsOneOf("TRUST_FOLDER TRUST_PARENT DO_NOT_TRUST", level) {
			err = errors.New("it has a level of trust that interlock does not know")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return rules, nil
}

// levelOf goes by the longest rule that holds dir, and is "" if none does. The links in the rules' own paths are
// followed only if none holds it as it is written.
func (rules trustRules) levelOf(scope *core.Scope, dir string) string {
	resolved := func(path string) string {
		target, _ := evidence.Unwatched(scope.Cache, path, filepath.EvalSymlinks)
		return cmp.Or(target, path)
	}
	for _, resolve := range []func(string) string{filepath.Clean, resolved} {
		var longest string
		for path, level := range rules {
			folder := path
			if level == "TRUST_PARENT" {
				folder = filepath.Dir(path)
			}
			if len(path) > len(longest) && isWithin(resolve(dir), resolve(folder)) {
				longest = path
			}
		}
		if longest != "" {
			return rules[longest]
		}
	}
	return ""
}

func isWithin(dir, folder string) bool {
	return strings.HasPrefix(dir+"/", strings.TrimSuffix(folder, "/")+"/")
}

// extensionLayers has the hooks of each extension that is enabled in dir.
func extensionLayers(scope *core.Scope, profile, dir string) (found []layer) {
	const enablement = "extension-enablement.json"
	folder := filepath.Join(profile, "extensions")
	names, _ := evidence.Folder(scope.Cache, folder, file.Names)
	for _, name := range slices.Sorted(slices.Values(names)) {
		overrides, _ := evidence.File(scope.Cache, filepath.Join(folder, enablement), readOverrides)
		if name == enablement || !isEnabled(overrides[name], dir) {
			continue
		}
		own := readLayer(scope, filepath.Join(folder, name, "hooks", "hooks.json"))
		own.extension = filepath.Join(folder, name)
		found = append(found, own)
	}
	return found
}

func readOverrides(path string) (map[string][]string, error) {
	content, _, err := file.Read(path)
	overrides := map[string][]string{}
	for name, extension := range gjson.ParseBytes(content).Map() {
		for _, rule := range extension.Get("overrides").Array() {
			overrides[name] = append(overrides[name], rule.Str)
		}
	}
	return overrides, err
}

// isEnabled goes by the last rule that fits: a folder, with ! before it to disable, and
// with * after it to take in what is below.
func isEnabled(rules []string, dir string) bool {
	enabled := true
	for _, rule := range rules {
		path, disables := strings.CutPrefix(rule, "!")
		folder, andBelow := strings.CutSuffix(path, "*")
		if filepath.Clean(folder) == dir || (andBelow && isWithin(dir, folder)) {
			enabled = !disables
		}
	}
	return enabled
}
