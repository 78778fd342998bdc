package tui

import (
	"charm.land/bubbles/v2/key"
	tea "charm.land/bubbletea/v2"

	"interlock/model"
	"interlock/model/guard"
	"interlock/theme"
)

// binding is one row of the action table, which drives the keys, the footer, the help
// and the key reference. The table is made anew from each scene.
type binding struct {
	key.Binding
	// hint is the word in the footer. Without one the key is only in the help.
	hint string
	// leads puts its hint before the others, since the footer may have room for only a few.
	leads bool
	// pointless keeps a key that would change nothing out of the footer.
	pointless bool
	// acts is set for a key that sends an Action. The core refuses those when
	// it is read-only; here the flag only spares the operator the question.
	acts bool
	// disabled is the reason why the key does nothing just now, or "".
	disabled string
	press    func() intent
}

func keys(label, help string, keys ...string) key.Binding {
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(label, help))
}

// change makes a press of something that needs nothing from the frame.
func change(f func()) func() intent {
	return func() intent {
		f()
		return nil
	}
}

// disabledIf gives the key a reason to do nothing, if disabled is set.
func (b binding) disabledIf(disabled bool, why string) binding {
	if disabled {
		b.disabled = why
	}
	return b
}

// intent is what a key asks the frame to do.
type intent interface{ isIntent() }

type (
	// send carries out an action at once. With no targets and no host it goes to every host.
	send struct {
		action model.Action
		host   *host
		// quiet is set if only a failure is to be reported.
		quiet bool
	}
	// ask holds an action, with the identities that were on screen, until the operator
	// confirms it. yes is the key that does so, if that is not y.
	ask struct {
		send
		title, effect, yes string
		// held are the calls that a yes would let go, as the rows heldBy had them.
		held   []guard.HeldCall
		heldBy []*row
	}
	// start runs something in the background.
	start struct{ cmd tea.Cmd }
	// cover shows a view that has no tab, until Esc.
	cover struct{ view view }
	quit  struct{}
)

func (send) isIntent()  {}
func (start) isIntent() {}
func (cover) isIntent() {}
func (quit) isIntent()  {}

// Key is one line of the key reference.
type Key struct{ View, Key, Help string }

// Keys lists the action table, view by view, and then the keys of every view.
func Keys() (list []Key) {
	add := func(title string, bindings []binding) {
		for _, b := range bindings {
			list = append(list, Key{title, b.Help().Key, b.Help().Desc})
		}
	}
	c := newConsole(nil, Terminal{}, theme.Theme{})
	for _, v := range c.views {
		add(v.table().title, v.keys(c.scene))
	}
	add("Every view", c.commonKeys())
	return list
}
