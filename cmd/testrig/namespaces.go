package testrig

// namespaces is a thread that has mount, network and host-name namespaces of its
// own. Whatever it starts inherits them.
type namespaces struct {
	calls chan func()
}

// do runs f on that thread, or if there is none, right here.
func (n *namespaces) do(f func() error) error {
	if n == nil {
		return f()
	}
	result := make(chan error)
	n.calls <- func() { result <- f() }
	return <-result
}
