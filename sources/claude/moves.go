package claude

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/evidence"
	"interlock/model/guard"
	"interlock/sources/internal/file"
	"interlock/sources/internal/tail"
)

// jobIDLength is how much of its first conversation's id a background job is named by.
const jobIDLength = 8

// movedTo follows the left arrow and /bg. A background session stays with its job.
func movedTo(scope *core.Scope, from guard.Conversation) (move guard.Move, err error) {
	move.Job = from.Job
	entry := scope.Apart().ReadEntry(filepath.Join(registryDir(from.Profile), strconv.Itoa(from.Owner.PID)+".json"), ReadEntry)
	if move.Job == "" && entry != nil && entry.ProcStart == from.Owner.Start {
		move.Job = entry.ParkedJob
	}
	if move.Job == "" {
		move.Conversation, err = continuedIn(scope, from)
		move.Job = move.Conversation[:min(len(move.Conversation), jobIDLength)]
	}
	if move.Job == "" {
		var jobsErr error
		move.Job, jobsErr = jobMovedFrom(scope, from)
		err = cmp.Or(err, jobsErr)
	}
	if move.Job != "" {
		move.JobExists, err = evidence.File(scope.Cache, filepath.Join(from.Profile, "jobs", filepath.Base(move.Job)), file.IsFolder)
	}
	return move, err
}

// jobMovedFrom goes by what a job says of itself in its first moments. That is all there is for a
// conversation that had no transcript yet.
func jobMovedFrom(scope *core.Scope, from guard.Conversation) (job string, doubt error) {
	for _, dir := range list(scope.Apart(), filepath.Join(from.Profile, "jobs"), "") {
		origin, err := evidence.File(scope.Cache, filepath.Join(dir, "state.json"), func(path string) (moveRecord, error) {
			content, _, err := file.Read(path)
			return moveRecord{gjson.GetBytes(content, "movedFromSessionId").Str, gjson.GetBytes(content, "createdAt").Time()}, err
		})
		if origin.conversation == from.ID && !origin.at.Before(from.Since) {
			return filepath.Base(dir), nil
		}
		if !file.Missing(err) {
			doubt = cmp.Or(doubt, err)
		}
	}
	return "", doubt
}

// moveRecord names the conversation at the other end of a move.
type moveRecord struct {
	conversation string
	at           time.Time
}

// continuedIn ignores the record of an earlier move, which stays when the conversation is resumed.
func continuedIn(scope *core.Scope, from guard.Conversation) (string, error) {
	search := scope.Apart()
	paths := findTranscripts(search, &consent.Registration{SessionID: from.ID, Profile: from.Profile, Cwd: from.Dir})
	if len(paths) == 0 && !search.SawAll() {
		return "", fmt.Errorf("its transcript cannot be looked for in %s", from.Profile)
	}
	if len(paths) == 0 {
		return "", nil
	}
	// While its process runs, the record can only just have been written.
	window := int64(16 << 20)
	if from.Owner.Is(scope.Process(from.Owner.PID)) {
		window = 256 << 10
	}
	last, err := evidence.FileWith(scope.Cache, paths[0], window, readContinuation)
	if err != nil {
		return "", fmt.Errorf("%s cannot be read: %w", paths[0], file.Cause(err))
	}
	if last.at.Before(from.Since) {
		return "", nil
	}
	return last.conversation, nil
}

func readContinuation(path string, window int64) (last moveRecord, err error) {
	f, info, err := file.Open(path)
	if err != nil {
		return last, err
	}
	defer f.Close()
	_, err = tail.Reader{IsWhole: gjson.ValidBytes}.Lines(f, max(info.Size()-window, 0), info.Size(), func(line tail.Line) bool {
		if bytes.Contains(line.Text, []byte(`"continued-in"`)) && gjson.GetBytes(line.Text, "type").Str == "continued-in" {
			last = moveRecord{gjson.GetBytes(line.Text, "continuedInSessionId").Str, gjson.GetBytes(line.Text, "timestamp").Time()}
		}
		return true
	})
	return last, err
}

// attach names the session's profile, since each has a daemon and jobs of its own.
func (a *Agent) attach(session *consent.Registration) ([]string, error) {
	if strings.HasPrefix(session.Job, "-") {
		return nil, errors.New("the id of its background job would be taken for an option")
	}
	profile := []string{"env", "CLAUDE_CONFIG_DIR=" + session.Profile}
	if session.Profile == filepath.Join(a.home, ".claude") { // Naming that one would move .claude.json.
		profile = []string{"env", "-u", "CLAUDE_CONFIG_DIR"}
	}
	return append(profile, "claude", "attach", session.Job), nil
}
