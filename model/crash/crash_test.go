package crash

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryGoroutineStartsHere(t *testing.T) {
	positions, checked := token.NewFileSet(), 0
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		name := filepath.Base(path)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name == "crash" || name == "testrig" || (name != ".." && name[0] == '.')):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(positions, path, nil, 0)
		if err != nil {
			return err
		}
		checked++
		for node := range ast.Preorder(file) {
			if _, isGo := node.(*ast.GoStmt); isGo {
				t.Errorf("%s: use crash.Go, or a panic there leaves the terminal raw", positions.Position(node.Pos()))
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("%d files were checked: %v", checked, err)
	}
}
