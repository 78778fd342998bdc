# The recording in the README: `make picture`.
Output docs/demo.gif
Set Shell bash
Set FontFamily "DejaVu Sans Mono"
Set FontSize 16
Set Theme "Catppuccin Mocha"
Set Width 1100
Set Height 480
Set Padding 16
Set Framerate 5

Hide
Type "interlock --demo"
Enter
Wait+Screen /1 healthy/
Show
Sleep 4s
Type "b"
Sleep 2.5s
Type "v"
Sleep 2.5s
Escape
Wait+Screen /asks Bash/
Type "n"
Sleep 4s
Hide
Wait+Screen /MUTE/
Show
Sleep 3s
Hide
Type "q"
