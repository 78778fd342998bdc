package theme

import (
	"image/color"
	"math"
	"testing"
)

// contrast is the ratio that WCAG 2 defines.
func contrast(a, b color.Color) float64 {
	luminance := func(c color.Color) float64 {
		linear := func(v uint32) float64 {
			s := float64(v) / 0xffff
			if s <= 0.04045 {
				return s / 12.92
			}
			return math.Pow((s+0.055)/1.055, 2.4)
		}
		r, g, b, _ := c.RGBA()
		return 0.2126*linear(r) + 0.7152*linear(g) + 0.0722*linear(b) + 0.05
	}
	return max(luminance(a), luminance(b)) / min(luminance(a), luminance(b))
}

func TestEveryColourIsReadable(t *testing.T) {
	for _, tc := range []struct {
		palette Background
		on      color.Color
		least   float64
	}{
		{Dark, color.Black, 4.5},
		{Dark, palettes[Dark].selection, 3.5},
		{Light, color.White, 4.5},
		{Light, palettes[Light].selection, 3.5},
		{Unknown, color.Black, 3.5},
		{Unknown, color.White, 3.5},
	} {
		for tone, c := range palettes[tc.palette].tones {
			if c != nil && contrast(c, tc.on) < tc.least {
				t.Errorf("palette %d, tone %d on %v: contrast %.1f", tc.palette, tone, tc.on, contrast(c, tc.on))
			}
		}
	}
}

func TestTheFirstLocaleVariableThatIsSetDecides(t *testing.T) {
	env := map[string]string{"LANG": "en_GB.utf8"}
	getenv := func(name string) string { return env[name] }
	if !New(getenv, true).UTF8 {
		t.Error("LANG was ignored")
	}
	if env["LC_ALL"] = "C"; New(getenv, true).UTF8 {
		t.Error("LC_ALL was ignored")
	}
}
