# The picture in the README: `make picture`.
Output bin/console.gif
Set Shell bash
Set FontFamily "DejaVu Sans Mono"
Set FontSize 16
Set Width 1080
Set Height 520
Set Padding 16

Hide
Type "interlock --demo"
Enter
Wait+Screen /web-12/
Type "Gk"
Wait+Screen /web-12 is armed/
Show
Sleep 500ms
Screenshot docs/console.png
Sleep 200ms
Hide
Type "q"
