package theme

import (
	"cmp"
	"strings"
)

// Glyphs are the marks beside words. Each is one cell wide.
type Glyphs struct {
	UTF8                                 bool
	On, Off, Yes, No, Alert, Doubt, None string
	Paused, Waiting, Part                string
	Cursor, Mark, Closed, Open           string
	Rule, Bar, Dot, Ellipsis             string
}

var unicode = Glyphs{
	UTF8: true,
	On:   "●", Off: "○", Yes: "✓", No: "✗", Alert: "!", Doubt: "?", None: "-",
	Paused: "‖", Waiting: "◆", Part: "◐",
	Cursor: ">", Mark: "•", Closed: "▸", Open: "▾",
	Rule: "─", Bar: "│", Dot: "·", Ellipsis: "…",
}

var ascii = Glyphs{
	On: "*", Off: "o", Yes: "+", No: "x", Alert: "!", Doubt: "?", None: "-",
	Paused: "=", Waiting: "#", Part: "%",
	Cursor: ">", Mark: "*", Closed: "+", Open: "-",
	Rule: "-", Bar: "|", Dot: "|", Ellipsis: "~",
}

func isUTF8(getenv func(string) string) bool {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	return strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
}

// Fit replaces what the terminal's character set cannot show.
func (g *Glyphs) Fit(text string) string {
	if g.UTF8 {
		return text
	}
	return strings.Map(func(r rune) rune {
		if r > '~' {
			return '?'
		}
		return r
	}, text)
}
