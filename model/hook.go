package model

// Hook is the latest result of one session, event and hook.
type Hook struct{}
