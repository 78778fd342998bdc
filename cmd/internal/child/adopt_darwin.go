package child

import (
	"os"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

func adopt() *syscall.SysProcAttr { return nil }
