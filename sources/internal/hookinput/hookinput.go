// Package hookinput reads the JSON that an agent gives a hook on its standard input,
// and writes the JSON with which the hook answers.
package hookinput

import (
	"bytes"
	"hash/fnv"
	"io"
	"path/filepath"

	"github.com/tidwall/gjson"

	"interlock/model/guard"
	"interlock/sources/internal/file"
	"interlock/sources/internal/toolinput"
)

// headSize is how much of the input is kept. The fields that matter stand before the
// tool's own input, which may have any size.
const headSize = 1 << 20

// NoObject is the fault of an input that cannot be understood at all.
const NoObject = "the hook's input is no JSON object"

// Head reads the start of the input. whole is set if that is all of it, and ok
// unless it is known to be no JSON object.
func Head(input io.Reader) (head []byte, whole, ok bool) {
	head, _ = io.ReadAll(io.LimitReader(input, headSize))
	whole = len(head) < headSize
	head = bytes.TrimPrefix(head, []byte(file.ByteOrderMark))
	return head, whole, !whole || (gjson.ValidBytes(head) && gjson.ParseBytes(head).IsObject())
}

// Read gives the fields that every agent has, and a function that gives any other.
// A value that is too long for an id or a path counts as missing.
func Read(input io.Reader) (call guard.Call, field func(name string) string) {
	const longest = 4096
	head, _, ok := Head(input)
	_, _ = io.Copy(io.Discard, input)
	field = func(name string) string {
		// The session's id comes first, and says whose halt holds even an input that is cut short.
		if value := gjson.GetBytes(head, name).Str; (ok || name == "session_id") && len(value) <= longest {
			return value
		}
		return ""
	}
	path := func(name string) string {
		if value := field(name); filepath.IsAbs(value) {
			return value
		}
		return ""
	}
	call = guard.Call{Event: field("hook_event_name"), Conversation: field("session_id"), Transcript: path("transcript_path"), Dir: path("cwd")}
	if !ok {
		call.Fault = NoObject
	}
	AddTool(&call, head)
	return call, field
}

// AddTool completes a call with what its tool is asked to do.
func AddTool(call *guard.Call, head []byte) {
	call.Tool = gjson.GetBytes(head, "tool_name").Str
	input, sum := gjson.GetBytes(head, "tool_input"), fnv.New64a()
	_, _ = io.WriteString(sum, call.Tool+" "+input.Raw) // A hash cannot fail.
	call.Command, call.Checksum = toolinput.OfTool(call.Tool, input).Command, sum.Sum64()
}
