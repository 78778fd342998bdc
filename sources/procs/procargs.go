package procs

import (
	"bytes"
	"encoding/binary"
)

// splitProcArgs takes apart what macOS gives for kern.procargs2: the number of
// arguments, the program's path with padding, the arguments and the environment.
// It is built on Linux too, so that it can be tested there.
func splitProcArgs(raw []byte) (args, environment []byte) {
	const countSize = 4
	if len(raw) < countSize {
		return nil, nil
	}
	_, rest, _ := bytes.Cut(raw[countSize:], []byte{0})
	rest = bytes.TrimLeft(rest, "\x00")
	environment = rest
	for count := binary.LittleEndian.Uint32(raw); count > 0 && len(environment) > 0; count-- {
		_, environment, _ = bytes.Cut(environment, []byte{0})
	}
	return rest[:len(rest)-len(environment)], environment
}
