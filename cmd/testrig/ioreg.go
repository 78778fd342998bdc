package testrig

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// MacLogin is one entry of IOConsoleUsers.
type MacLogin struct {
	UID             int
	InFront, Locked bool
}

func propertyList(body string) string {
	return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">` + body + "</plist>\n"
}

// MacConsole is what `ioreg -a -d1 -n Root` prints.
func MacConsole(isLocked bool, logins ...MacLogin) string {
	var users strings.Builder
	for _, login := range logins {
		lock := map[bool]string{true: "<key>CGSSessionScreenIsLocked</key><true/><key>CGSSessionScreenLockedTime</key><integer>1798000000</integer>"}[login.Locked]
		fmt.Fprintf(&users, `<dict>%s<key>kCGSSessionOnConsoleKey</key><%t/><key>kCGSSessionUserIDKey</key><integer>%d</integer>
			<key>kCGSessionLongUserNameKey</key><string>&lt;key&gt; "user"</string></dict>`, lock, login.InFront, login.UID)
	}
	return propertyList(fmt.Sprintf(`<dict><key>IOConsoleLocked</key><%t/><key>IOConsoleUsers</key><array>%s</array>
		<key>IOKitDiagnostics</key><dict><key>Classes</key><dict><key>IOService</key><integer>9</integer></dict></dict>
		<key>IORegistryEntryName</key><string>Root</string></dict>`, isLocked, &users))
}

// HIDSystem is what `ioreg -a -d1 -r -c IOHIDSystem` prints.
func HIDSystem(idleNanoseconds string) string {
	return propertyList("<array><dict><key>HIDIdleTime</key><integer>" + idleNanoseconds + "</integer><key>IOClass</key><string>IOHIDSystem</string></dict></array>")
}

// IOReg is a stand-in for that program, in a folder for PATH.
type IOReg struct {
	T   testing.TB
	Dir string
}

// NewIOReg has no answer yet. The answer "hang" never comes.
func NewIOReg(t testing.TB) IOReg {
	r := IOReg{t, t.TempDir()}
	const script = `#!/bin/sh
case $* in *IOHIDSystem) answer=${0%/*}/idle ;; *) answer=${0%/*}/console ;; esac
[ "$(/bin/cat "$answer")" != hang ] || exec /bin/sleep 60
exec /bin/cat "$answer"
`
	Must(t, errors.Join(os.WriteFile(r.Dir+"/script", []byte(script), 0o600), exec.Command("install", r.Dir+"/script", r.Dir+"/ioreg").Run()))
	return r
}

// Says sets the answer about the "console", or about how long it is "idle".
func (r IOReg) Says(about, answer string) {
	r.T.Helper()
	Must(r.T, errors.Join(os.WriteFile(r.Dir+"/new", []byte(answer), 0o600), os.Rename(r.Dir+"/new", r.Dir+"/"+about)))
}
