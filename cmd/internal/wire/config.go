package wire

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"interlock/model/config"
	"interlock/model/evidence"
	"interlock/sources/configfile"
	"interlock/statefiles/lastconfig"
	"interlock/statefiles/summaries"
)

// ConfigFile is where config.toml is looked for.
func (p Place) ConfigFile() string { return configfile.Path(p.Home, p.Getenv) }

// LoadConfig reads the settings, under a deadline. Beside an error come the last
// good ones, with any further hosts and profiles that can be made out.
func (p Place) LoadConfig() (config.Config, error) {
	path := p.ConfigFile()
	cfg, err := evidence.Within(p.reads, path, func() (config.Config, error) { return p.readConfig(path) })
	if errors.Is(err, evidence.ErrOverdue) {
		return p.lastGoodOrDefault(), fmt.Errorf("%s cannot be read: %w", path, err)
	}
	return cfg, err
}

func (p Place) readConfig(path string) (config.Config, error) {
	cfg := config.Default()
	data, err := configfile.Read(path)
	if err == nil {
		cfg, err = configfile.Parse(path, data)
	}
	if err != nil {
		lastGood, found := p.lastGoodConfig()
		switch {
		case found && config.IsComplete(err):
			cfg.Limits = lastGood.Limits
		case found:
			cfg = lastGood.Widened(cfg)
		}
	}
	// A file that is empty or missing may be in the middle of being saved.
	if err == nil && len(data) > 0 && p.KeepsCopies && p.worthKeeping(cfg) {
		_ = p.Access.Write("keep the config", func() error { return p.lastConfig().Write(data) }) // An unwritable state folder shows as a problem of its own.
	}
	return cfg, err
}

// worthKeeping spares a home in which interlock has only looked from getting a
// state folder, unless something could be forgotten without it.
func (p Place) worthKeeping(cfg config.Config) bool {
	_, err := os.Stat(p.StateDir)
	return err == nil || len(cfg.Hosts)+len(cfg.ClaudeDirs)+len(cfg.Tokens.Folders) > 0 || cfg.Consent.DisarmOnLock || cfg.Limits != config.Limits{}
}

// configStamp differs after each save of the config, and is "" while there is none.
func (p Place) configStamp() string {
	var st unix.Stat_t
	if err := unix.Stat(p.ConfigFile(), &st); err != nil {
		if _, linkErr := os.Lstat(p.ConfigFile()); errors.Is(linkErr, fs.ErrNotExist) {
			return ""
		}
		return err.Error()
	}
	return strconv.FormatUint(st.Ino, 36) + "." + strconv.FormatInt(st.Size, 36) + "." + strconv.FormatInt(st.Ctim.Nano(), 36)
}

func (p Place) lastConfig() lastconfig.Store {
	return lastconfig.Store{StateDir: p.StateDir, ConfigFile: p.ConfigFile()}
}

func (p Place) lastGoodConfig() (cfg config.Config, ok bool) {
	data := p.lastConfig().Read()
	cfg, err := configfile.Parse(p.ConfigFile(), data)
	return cfg, data != nil && err == nil
}

func (p Place) lastGoodOrDefault() config.Config {
	cfg, _ := p.lastGoodConfig()
	return cfg
}

// summaryStore saves only what the place may.
type summaryStore struct {
	summaries.Store
	place Place
}

func (p Place) summaries() summaryStore {
	return summaryStore{summaries.Store{StateDir: p.StateDir}, p}
}

func (s summaryStore) Save(transcript string, summary []byte) error {
	if !s.place.KeepsCopies {
		return nil
	}
	return s.place.Access.Write("save a summary", func() error { return s.Store.Save(transcript, summary) })
}
