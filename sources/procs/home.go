package procs

import "os/user"

// HomeOr gives the value of a process's HOME, or where that is empty, the home of the
// account, as the agents themselves do. That is "" for an account that is not listed.
func HomeOr(variable string) string {
	if variable != "" {
		return variable
	}
	account, err := user.Current()
	if err != nil {
		return ""
	}
	return account.HomeDir
}
