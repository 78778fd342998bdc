package core_test

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"interlock/model"
	"interlock/model/consent"
	"interlock/model/core"
	"interlock/model/gate"
	"interlock/model/guard"
	"interlock/model/token"
	"interlock/model/verdict"
)

// These are the state files of the world in memory.

type memoryArms struct{ m *memory }

func (memoryArms) Path(key consent.Key) string        { return "/arms/" + string(key) }
func (memoryArms) Lock() (func(), error)              { return func() {}, nil }
func (memoryArms) Litter(time.Time) ([]string, error) { return nil, nil }
func (memoryArms) Discard(string, string) error       { return nil }
func (a memoryArms) Blank(key consent.Key) error {
	return a.put(key, consent.File{Fault: "it is empty"})
}
func (a memoryArms) Remove(k consent.Key, _ consent.File) error {
	return a.put(k, consent.File{State: consent.FileAbsent})
}

func (a memoryArms) Keys() ([]consent.Key, error) {
	defer a.m.read("/arms")()
	return slices.Sorted(maps.Keys(a.m.arms)), nil
}

func (a memoryArms) Read(key consent.Key) consent.File {
	defer a.m.read(a.Path(key))()
	if file, ok := a.m.arms[key]; ok {
		return file
	}
	return consent.File{State: consent.FileAbsent}
}

func (a memoryArms) Force(key consent.Key, with consent.Record) error {
	return a.put(key, consent.File{State: consent.FileValid, Record: with})
}

func (a memoryArms) Replace(key consent.Key, _ consent.File, with consent.Record) error {
	return a.Force(key, with)
}

func (a memoryArms) Amend(key consent.Key, _ consent.File, with consent.Record) error {
	return a.Force(key, with)
}

func (a memoryArms) put(key consent.Key, file consent.File) (err error) {
	a.m.change(func() {
		a.m.writes++
		file.Version, err = fmt.Sprint(a.m.writes), a.m.writeErr
		if err == nil {
			a.m.arms[key] = file
		}
	}, "/arms", a.Path(key))
	return err
}

type memoryHolds struct{ m *memory }

func (memoryHolds) Path(kind gate.Block) string { return "/holds/" + string(kind) }
func (memoryHolds) Lock() (func(), error)       { return func() {}, nil }

func (h memoryHolds) Read(kind gate.Block) (gate.Hold, bool) {
	defer h.m.read(h.Path(kind))()
	hold, exists := h.m.holds[kind]
	return hold, exists
}

func (h memoryHolds) Write(kind gate.Block, hold gate.Hold) error {
	h.m.change(func() { h.m.holds[kind] = hold }, h.Path(kind))
	return nil
}

func (h memoryHolds) Remove(kind gate.Block) error {
	h.m.change(func() { delete(h.m.holds, kind) }, h.Path(kind))
	return nil
}

type memoryDebts struct{ m *memory }

func (memoryDebts) Path(cause model.DebtCause) string { return "/debts/" + string(cause) }

func (d memoryDebts) Read(cause model.DebtCause) (*model.Debt, error) {
	defer d.m.read(d.Path(cause))()
	if debt, owed := d.m.debts[cause]; owed {
		return &debt, nil
	}
	return nil, nil
}

func (d memoryDebts) Write(debt model.Debt) error {
	d.m.change(func() { d.m.debts[debt.Cause] = debt }, d.Path(debt.Cause))
	return nil
}

func (d memoryDebts) Remove(cause model.DebtCause) error {
	if debt, _ := d.Read(cause); debt != nil {
		d.m.change(func() { delete(d.m.debts, cause) }, d.Path(cause))
	}
	return nil
}

type memoryAcks struct{ m *memory }

func (memoryAcks) Path() string { return "/acks" }

func (a memoryAcks) Read() ([]model.Ack, error) {
	defer a.m.read("/acks")()
	return a.m.acks, nil
}

func (a memoryAcks) Update(change func([]model.Ack) []model.Ack) error {
	a.m.change(func() { a.m.acks = change(slices.Clone(a.m.acks)) }, "/acks")
	return nil
}

type memoryLog struct{ m *memory }

func (memoryLog) Path() string { return "/log" }

func (l memoryLog) Append(entries []model.Entry) error {
	defer l.m.read("")()
	l.m.log = append(l.m.log, entries...)
	return nil
}

func (l memoryLog) Tail(n int) ([]model.Entry, error) {
	defer l.m.read("")()
	return slices.Clone(l.m.log[max(len(l.m.log)-n, 0):]), nil
}

// memoryTokens has no tokens, but its folders can hang.
type memoryTokens struct {
	core.TokenWorld
	m *memory
}

func (t memoryTokens) Folder(dir string) (token.Folder, error) {
	defer t.m.read(dir)()
	return token.Folder{}, nil
}

// openKeeper would let capture run, were it not for the holds.
type openKeeper struct{ core.Keeper }

func (openKeeper) Paused(gate.Block, bool) (bool, error) { return true, nil }
func (openKeeper) Released(gate.Block) (bool, error)     { return false, nil }

func (openKeeper) Status() model.Capture {
	return model.Capture{Status: gate.Status{Open: true}, Keeper: model.Keeper{State: model.KeeperRunning}}
}

type noRuns struct{}

func (noRuns) Folder() string                        { return "/runs" }
func (noRuns) Path(session string) string            { return "/runs/" + session }
func (noRuns) List() ([]string, error)               { return nil, nil }
func (noRuns) Modified(string) (time.Time, error)    { return time.Time{}, fs.ErrNotExist }
func (noRuns) Read(string) ([]verdict.Record, error) { return nil, nil }

// memoryHeld and memoryAllowances cannot write while err is set.
type memoryHeld struct {
	files map[string]guard.HeldRecord
	err   error
}

func (*memoryHeld) Folder() string            { return "/held" }
func (h *memoryHeld) List() ([]string, error) { return slices.Sorted(maps.Keys(h.files)), nil }

func (*memoryHeld) Path(r guard.HeldRecord, answer guard.HeldAnswer) string {
	return fmt.Sprint("/held/", r.ID, ".", answer)
}

func (h *memoryHeld) Read(path string) (*guard.HeldRecord, error) {
	if record, found := h.files[path]; found {
		return &record, nil
	}
	return nil, nil
}

func (h *memoryHeld) Publish(r guard.HeldRecord) error {
	if h.err == nil {
		h.files[h.Path(r, guard.Unanswered)] = r
	}
	return h.err
}

func (h *memoryHeld) Answer(r guard.HeldRecord, answer guard.HeldAnswer) error {
	if h.AnswerTo(r) != guard.Unanswered {
		return fs.ErrNotExist
	}
	h.Withdraw(r)
	h.files[h.Path(r, answer)] = r
	return nil
}

func (h *memoryHeld) AnswerTo(r guard.HeldRecord) guard.HeldAnswer {
	for _, answer := range []guard.HeldAnswer{guard.Unanswered, guard.Denied, guard.Stepped} {
		if h.files[h.Path(r, answer)] == r {
			return answer
		}
	}
	return ""
}

func (h *memoryHeld) Withdraw(r guard.HeldRecord) {
	maps.DeleteFunc(h.files, func(_ string, other guard.HeldRecord) bool { return other.ID == r.ID })
}

func (h *memoryHeld) Sweep(_ string, runs func(guard.Process) bool) int {
	before := len(h.files)
	maps.DeleteFunc(h.files, func(_ string, r guard.HeldRecord) bool { return !runs(r.Guard) })
	return before - len(h.files)
}

type memoryAllowances struct {
	files        map[string]model.Grants
	err, readErr error
}

func (*memoryAllowances) Folder() string                { return "/allowances" }
func (*memoryAllowances) Path(owner guard.Owner) string { return "/allowances/" + fileOf(owner) }
func (a *memoryAllowances) List() ([]string, error)     { return slices.Sorted(maps.Keys(a.files)), nil }

func (a *memoryAllowances) Read(path string) (*model.Grants, error) {
	if grants, found := a.files[path]; found && a.readErr == nil {
		return &grants, nil
	}
	return nil, a.readErr
}

func (a *memoryAllowances) Write(grants model.Grants) error {
	if a.err == nil {
		a.files[a.Path(grants.Owner)] = grants
	}
	return a.err
}

func (a *memoryAllowances) Remove(path string) error {
	delete(a.files, path)
	return nil
}
