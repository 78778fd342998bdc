package tui

import (
	"interlock/model"
	"interlock/theme"
)

// cell gives a phrase the glyph and the colour of its mood.
func (s scene) cell(p model.Phrase) span {
	g := s.glyphs
	look := [...]span{
		model.MoodPlain:   {"", theme.Plain},
		model.MoodQuiet:   {"", theme.Muted},
		model.MoodUntold:  {g.Doubt, theme.Muted},
		model.MoodOff:     {g.Off, theme.Muted},
		model.MoodAsks:    {g.Off, theme.Plain},
		model.MoodClosed:  {g.Off, theme.Good},
		model.MoodGranted: {g.On, theme.Live},
		model.MoodUnsure:  {g.Doubt, theme.Warn},
		model.MoodSuspect: {g.Doubt, theme.Bad},
		model.MoodPaused:  {g.Paused, theme.Warn},
		model.MoodWarning: {g.Alert, theme.Warn},
		model.MoodAlarm:   {g.Alert, theme.Bad},
		model.MoodFailed:  {g.No, theme.Bad},
		model.MoodCalling: {g.Waiting, theme.Calling},
	}[p.Mood]
	if look.text == "" {
		return span{p.Words, look.tone}
	}
	return state(look.text, p.Words, look.tone)
}
