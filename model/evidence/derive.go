package evidence

import (
	"slices"
	"time"
)

// derivedKey is a typedKey of any types.
type derivedKey interface{ isDerivedKey() }

type typedKey[K comparable, V any] struct{ key K }

func (typedKey[K, V]) isDerivedKey() {}

// derivation is a value that was computed from evidence.
type derivation struct {
	// address is that of the code that computed it.
	address uintptr
	// value points to the value, whose type only Derive's caller knows.
	value any
	// It is valid while the entries that it read are unchanged, the derivations that it
	// used are valid and not replaced, and deps all report true.
	entries  []entryVersion
	inner    []*derivation
	deps     []func() bool
	replaced bool
	due      time.Time
	// usedIn is the last pass that found it valid or computed it.
	usedIn int
}

// entryVersion is an entry as a derivation saw it.
type entryVersion struct {
	entry   *entry
	version int
	wasLate bool
}

func (v entryVersion) hasChanged() bool {
	return v.wasLate || v.entry.outdated || v.entry.running != nil || v.entry.version != v.version
}

// Derive returns what compute returned last time for that key, unless some of
// the evidence that it read from c has changed since, or a time that it gave to
// DueAt has come. So an unchanged session costs a live view only a few look-ups.
// Each function has keys of its own, and the key must cover all that it has captured.
func Derive[K comparable, V any](c *Cache, key K, compute func() V) V {
	var name derivedKey = typedKey[K, V]{key}
	var d *derivation
	address, outer := addressOf(compute), c.deriving
	if i := slices.IndexFunc(c.derived[name], func(d *derivation) bool { return isSameCode(d.address, address) }); i >= 0 {
		d = c.derived[name][i]
	}
	if d == nil || !c.valid(d) {
		if d != nil {
			d.replaced = true
		}
		d = &derivation{address: address, usedIn: c.pass}
		c.deriving = d
		d.value = new(compute())
		c.deriving = outer
		c.derived[name] = append(slices.DeleteFunc(c.derived[name], func(old *derivation) bool { return old.replaced }), d)
	}
	c.DueAt(d.due)
	if c.tracksDeps() {
		c.deriving.inner = append(c.deriving.inner, d)
	}
	return *d.value.(*V)
}

// valid checks a derivation at most once in each pass.
func (c *Cache) valid(d *derivation) bool {
	if d.usedIn == c.pass {
		return true
	}
	if c.wake == nil || (!d.due.IsZero() && !d.due.After(c.now)) {
		return false
	}
	if slices.ContainsFunc(d.entries, entryVersion.hasChanged) ||
		slices.ContainsFunc(d.inner, func(inner *derivation) bool { return inner.replaced || !c.valid(inner) }) ||
		slices.ContainsFunc(d.deps, func(holds func() bool) bool { return !holds() }) {
		return false
	}
	d.usedIn = c.pass
	return true
}

// tracksDeps is false in a cache that is not live, where a derived value lasts
// for one pass only.
func (c *Cache) tracksDeps() bool { return c.deriving != nil && c.wake != nil }

// DependOn keeps the value that is being derived only while holds reports true.
// It is for whatever that value relies on beside the cache.
func (c *Cache) DependOn(holds func() bool) {
	if c.tracksDeps() {
		c.deriving.deps = append(c.deriving.deps, holds)
	}
}
