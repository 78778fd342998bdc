# The picture in the README: `make picture`.
Output bin/console.gif
Set Shell bash
Set FontFamily "DejaVu Sans Mono"
Set FontSize 16
Set Theme "Catppuccin Mocha"
Set Width 1400
Set Height 530
Set Padding 16

Hide
Type "interlock --demo"
Enter
Wait+Screen /MUTE/
Type "n"
Wait+Screen /git push origin/
Show
Sleep 500ms
Screenshot docs/console.png
Sleep 200ms
Hide
Type "q"
