package config

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"time"
)

// Consent is the [consent] table.
type Consent struct {
	DisarmOnLock bool `toml:"disarm_on_lock"`
}

// Capture is the [capture] table.
type Capture struct {
	// Session is the logind session to watch. Empty finds the user's desktop.
	Session string `toml:"session"`
	Idle    Idle   `toml:"idle"`
}

// Resume is how an idle pause ends.
type Resume string

// The ways, from the loosest to the strictest.
const (
	ResumeImmediate Resume = "immediate"
	ResumeGrace     Resume = "active-grace"
	ResumeManual    Resume = "manual"
)

// Strictness orders the ways. It is -1 for an unknown one.
func (r Resume) Strictness() int {
	return slices.Index([]Resume{ResumeImmediate, ResumeGrace, ResumeManual}, r)
}

// Seconds is a time as config.toml writes it.
type Seconds float64

// Duration converts s.
func (s Seconds) Duration() time.Duration { return time.Duration(float64(s) * float64(time.Second)) }

// Idle is the [capture.idle] table.
type Idle struct {
	Enabled      bool    `toml:"enabled"`
	PauseCapture bool    `toml:"pause_capture"`
	Threshold    Seconds `toml:"threshold_seconds"`
	Resume       Resume  `toml:"resume_behavior"`
	Grace        Seconds `toml:"active_grace_seconds"`
	MaxAge       Seconds `toml:"max_observation_age_seconds"`
	// ActivityWatch is the server's address; empty leaves it out. KeyFile holds
	// its API key, if it wants one.
	ActivityWatch string `toml:"activitywatch_url"`
	KeyFile       string `toml:"activitywatch_key_file"`
}

func defaultCapture() Capture {
	return Capture{Idle: Idle{
		PauseCapture: true, Threshold: 180, Resume: ResumeImmediate, MaxAge: 5, ActivityWatch: "http://127.0.0.1:5600",
	}}
}

func (i Idle) check() (faults []Fault) {
	// Each test says what is allowed, so that NaN fails it.
	require := func(ok bool, key, format string, args ...any) {
		if !ok {
			faults = append(faults, Fault{"capture.idle." + key, fmt.Sprintf(format, args...)})
		}
	}
	require(i.Threshold > 0 && i.Threshold <= 86400, "threshold_seconds", "%v must be above 0 and at most 86400", i.Threshold)
	require(i.Resume.Strictness() >= 0, "resume_behavior", "%q must be immediate, active-grace or manual", i.Resume)
	require(i.Grace >= 0 && i.Grace <= 300, "active_grace_seconds", "%v must be from 0 to 300", i.Grace)
	require(i.Grace > 0 || i.Resume != ResumeGrace, "active_grace_seconds", "it must be above 0 with active-grace")
	require(i.MaxAge > 0 && i.MaxAge <= 300, "max_observation_age_seconds", "%v must be above 0 and at most 300", i.MaxAge)
	require(i.ActivityWatch == "" || loopback(i.ActivityWatch), "activitywatch_url", "it must be like http://127.0.0.1:5600, on the loopback")
	if i.KeyFile != "" {
		faults = append(faults, checkPaths("capture.idle.activitywatch_key_file", []string{i.KeyFile})...)
	}
	return faults
}

func loopback(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" || u.User != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || ip.IsLoopback()
}

// StricterThan reports whether c forbids any capture that old allowed.
func (c Config) StricterThan(old Config) bool {
	is, was := c.Capture.Idle, old.Capture.Idle
	newLocker := func(name string) bool { return !slices.Contains(old.Processes.Lockers, name) }
	return (is.Enabled && !was.Enabled) || (is.PauseCapture && !was.PauseCapture) ||
		is.Threshold < was.Threshold || is.MaxAge < was.MaxAge || is.Grace > was.Grace ||
		is.Resume.Strictness() > was.Resume.Strictness() ||
		c.Capture.Session != old.Capture.Session || slices.ContainsFunc(c.Processes.Lockers, newLocker)
}
