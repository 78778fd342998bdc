package evidence

import (
	"reflect"
	"runtime"
	"strings"
	"sync"
)

// Code tells one function from another, whatever it has captured. The compiler copies a
// function literal wherever it inlines the code around it, so a literal is known by its
// line, and two on one line count as one.
type Code struct {
	address uintptr
	file    string
	line    int
}

// CodeOf is for a helper that wraps its caller's function in one of its own. Such a helper
// makes the code of the wrapped function a part of its key or its parameter.
func CodeOf[F any](function F) Code { return codeAt(addressOf(function)) }

func addressOf[F any](function F) uintptr { return uintptr(reflect.ValueOf(function).UnsafePointer()) }

// codes remembers the Code at each address.
var codes sync.Map

func codeAt(address uintptr) Code {
	if known, found := codes.Load(address); found {
		return known.(Code)
	}
	code := Code{address: address}
	if f := runtime.FuncForPC(address); strings.Contains(f.Name(), ".func") && !strings.HasSuffix(f.Name(), "-fm") {
		code = Code{}
		code.file, code.line = f.FileLine(address)
	}
	codes.Store(address, code)
	return code
}

func isSameCode(a, b uintptr) bool { return a == b || codeAt(a) == codeAt(b) }
