package testrig

import (
	"bytes"
	"image/png"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

// The desktops in tests are green all over, so any other colour is a lock screen.
func isGreen(r, g, b byte) bool { return r < 40 && g > 200 && b < 40 }

// IsGreenPicture looks at a grid of points in a PNG.
func IsGreenPicture(t testing.TB, path string) bool {
	t.Helper()
	f, err := os.Open(path)
	Must(t, err)
	defer f.Close()
	picture, err := png.Decode(f)
	Must(t, err)
	size := picture.Bounds().Size()
	for y := size.Y / 8; y < size.Y; y += size.Y / 4 {
		for x := size.X / 8; x < size.X; x += size.X / 4 {
			if r, g, b, _ := picture.At(x, y).RGBA(); !isGreen(byte(r>>8), byte(g>>8), byte(b>>8)) {
				return false
			}
		}
	}
	return true
}

// Video is what a recording holds.
type Video struct {
	Frames, LockedFrames int
	// Length is the time of its last frame.
	Length time.Duration
}

var frameTime = regexp.MustCompile(`pts_time:([0-9.]+)`)

// Play decodes a recording, and fails the test if it cannot.
func Play(t testing.TB, path string) (v Video) {
	t.Helper()
	const side = 4
	cmd := exec.Command("ffmpeg", "-nostdin", "-i", path, "-vf", "scale=4:4:flags=area,showinfo", "-fps_mode", "passthrough", "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
	var log bytes.Buffer
	cmd.Env, cmd.Stderr = []string{}, &log
	pixels, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s does not play: %v\n%s", path, err, &log)
	}
	for frame := range slices.Chunk(pixels, 3*side*side) {
		v.Frames++
		for pixel := range slices.Chunk(frame, 3) {
			if !isGreen(pixel[0], pixel[1], pixel[2]) {
				v.LockedFrames++
				break
			}
		}
	}
	for _, match := range frameTime.FindAllSubmatch(log.Bytes(), -1) {
		seconds, _ := strconv.ParseFloat(string(match[1]), 64)
		v.Length = max(v.Length, time.Duration(seconds*float64(time.Second)))
	}
	return v
}
