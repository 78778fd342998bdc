package consent

// padArmed predicts pad's answer. auto_arm counts only while there is an agent
// left to ask pad.
func (e Evidence) padArmed(lives bool) bool {
	switch {
	case e.File.State == FileUnreadable:
		return e.File.PadMayRead
	case e.ThreadEnded && !lives:
		return false // pad goes by the process, but no session is left to ask it.
	case e.File.State == FileValid && e.padSeesOwner():
		return e.File.Record.Armed
	}
	return (e.Auto.On || e.Auto.Unsure || e.Auto.Overdue) && (lives || e.Agent == Running)
}

// padSeesOwner is pad's test of life. It asks for no listener and no file
// type, and skips the mtime when it has an inode.
func (e Evidence) padSeesOwner() bool {
	rec := e.File.Record
	switch {
	case e.Foreign && e.owner() == OtherDomain, e.owner() == OtherMounts:
		// pad runs in there and sees what we cannot.
		return e.Headless || rec.SocketMtime != 0
	case e.Headless && rec.ProcStart == "":
		return e.Bound.Life != LifeGone
	case e.Headless:
		return JudgeProcess(e.Bound, rec.ProcStart) == Running
	case !e.Socket.Exists() || rec.SocketMtime == 0:
		return false
	case rec.SocketIno != 0:
		return rec.SocketIno == e.Socket.Ino && rec.SocketDev == e.Socket.Dev
	}
	return rec.SocketMtime == e.Socket.Mtime
}
