package idle

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"net/textproto"
	"net/url"
	"strconv"
	"strings"

	"interlock/model/gate"
	"interlock/sources/internal/file"
)

// fetch is one HTTP/1.0 GET, which has no chunks, and follows no redirect, proxy
// or resolver. net/http would bring TLS with it, whose start-up every wrapped
// hook and every should-arm would pay for.
func (a *ActivityWatch) fetch(ctx context.Context, path string) ([]byte, error) {
	base, err := url.Parse(a.URL)
	if err != nil {
		return nil, gate.Unavailable
	}
	host := strings.Replace(base.Hostname(), "localhost", "127.0.0.1", 1)
	address, err := netip.ParseAddrPort(net.JoinHostPort(host, cmp.Or(base.Port(), "80")))
	if err != nil || !address.Addr().IsLoopback() {
		return nil, gate.Unavailable
	}
	request := fmt.Sprintf("GET %s/api/0/%s HTTP/1.0\r\nHost: %s\r\n", strings.TrimSuffix(base.EscapedPath(), "/"), path, base.Host)
	if a.KeyFile != "" {
		key, _, err := file.Read(a.KeyFile)
		key = bytes.TrimSpace(key)
		if err != nil || bytes.ContainsAny(key, "\r\n") {
			return nil, gate.PermissionDenied
		}
		request += "Authorization: Bearer " + string(key) + "\r\n"
	}
	conn, err := new(net.Dialer).DialTCP(ctx, "tcp", netip.AddrPort{}, address)
	if err != nil {
		return nil, gate.Unavailable
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, request+"\r\n"); err != nil {
		return nil, gate.Disconnected
	}
	return readResponse(conn)
}

func readResponse(conn io.Reader) ([]byte, error) {
	limited := &io.LimitedReader{R: conn, N: file.Limit + 1}
	response := textproto.NewReader(bufio.NewReader(limited))
	line, err := response.ReadLine()
	if err != nil {
		return nil, gate.Disconnected
	}
	var minor, status int
	_, err = fmt.Sscanf(line, "HTTP/1.%d %d", &minor, &status)
	header, headerErr := response.ReadMIMEHeader()
	switch {
	case status == 401 || status == 403:
		return nil, gate.PermissionDenied
	case status >= 400:
		return nil, gate.Unavailable
	case status != 200 || err != nil || headerErr != nil:
		return nil, gate.Malformed
	}
	rest := io.Reader(response.R)
	if length, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64); err == nil {
		rest = io.LimitReader(rest, length)
	}
	body, err := io.ReadAll(rest)
	if err != nil || limited.N == 0 {
		return nil, gate.Malformed
	}
	return body, nil
}
