package file

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"
)

// ByteOrderMark is what some editors put before a file's text.
const ByteOrderMark = "\xef\xbb\xbf"

// ReadSettings reads a settings file of an agent's. One that is not there is empty.
func ReadSettings(path string) (content []byte, modified time.Time, err error) {
	content, info, err := Read(path)
	if Missing(err) {
		if _, linkErr := os.Lstat(path); linkErr != nil {
			return nil, modified, nil
		}
		err = errors.New("it is a link to a file that does not exist")
	}
	if err == nil && bytes.IndexByte(content[:min(len(content), 4)], 0) >= 0 {
		err = errors.New("it is saved as UTF-16, and must be UTF-8")
	}
	if err != nil {
		return nil, modified, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return content, info.ModTime().Truncate(time.Millisecond), nil
}

// HasByteOrderMark reports whether a file begins with the mark that Read leaves out.
func HasByteOrderMark(path string) bool {
	f, _, err := Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, len(ByteOrderMark))
	_, _ = f.Read(start)
	return string(start) == ByteOrderMark
}

// IsFolder reports whether a folder is at path.
func IsFolder(path string) (bool, error) {
	info, err := os.Stat(path)
	return err == nil && info.IsDir(), nil
}

// ExplainJSON adds the line, or the evident cause, to an error of decoding data.
func ExplainJSON(err error, data []byte) error {
	line := func(offset int64) int {
		return 1 + bytes.Count(data[:max(min(int(offset), len(data))-1, 0)], []byte("\n"))
	}
	if err != nil && bytes.IndexByte(data[:min(len(data), 4)], 0) >= 0 {
		return errors.New("it is saved as UTF-16, and must be UTF-8")
	}
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", line(e.Offset), err)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s must not be a JSON %s", line(e.Offset), cmp.Or(e.Field, "the file"), e.Value)
	}
	return err
}
