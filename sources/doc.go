// Package sources is interlock's eyes. The packages below it read what other
// programs write and ask what they know. None of them writes a file.
package sources
