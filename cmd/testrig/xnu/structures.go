package xnu

// These follow bsd/sys/proc_info.h field by field, with the padding that a C compiler adds.

type procFDInfo struct {
	FD   int32
	Type uint32
}

type procFileInfo struct {
	OpenFlags, Status uint32
	Offset            int64
	Type              int32
	GuardFlags        uint32
}

type timespec struct{ Seconds, Nanoseconds int64 }

type vinfoStat struct {
	Device                            uint32
	Mode, Links                       uint16
	Inode                             uint64
	UID, GID                          uint32
	Accessed, Modified, Changed, Born timespec
	Size, Blocks                      int64
	BlockSize                         int32
	Flags, Generation, SpecialDevice  uint32
	Spare                             [2]int64
}

type vnodeInfoPath struct {
	Stat      vinfoStat
	Type, Pad int32
	FSID      [2]int32
	Path      [1024]byte
}

type procVnodePathInfo struct{ Current, Root vnodeInfoPath }

type vnodeFDInfoWithPath struct {
	File  procFileInfo
	Vnode vnodeInfoPath
}

type sockbufInfo struct {
	Count, HighWater, MbufCount, MbufMax, LowWater uint32
	Flags, Timeout                                 int16
}

type inSockInfo struct {
	ForeignPort, LocalPort       int32
	Generation                   uint64
	Flags, Flow                  uint32
	Version, TTL                 uint8
	_                            [2]byte
	Reserved                     uint32
	ForeignAddress, LocalAddress [16]byte
	TypeOfService                uint8
	_                            [3]byte
	HopLimit                     uint8
	_                            [3]byte
	Checksum                     int32
	Interface                    uint16
	Hops                         int16
}

type tcpSockInfo struct {
	In              inSockInfo
	State           int32
	Timers          [4]int32
	SegmentSize     int32
	Flags, Reserved uint32
	ControlBlock    uint64
}

type socketFDInfo struct {
	File                                                       procFileInfo
	Stat                                                       vinfoStat
	Socket, ControlBlock                                       uint64
	Type, Protocol, Family                                     int32
	Options, Linger, State, Queued, Incomplete, Limit, Timeout int16
	Error                                                      uint16
	OutOfBandMark                                              uint32
	Receive, Send                                              sockbufInfo
	Kind                                                       int32
	Reserved                                                   uint32
	// The union is as large as un_sockinfo, which is 528 bytes. tcp_sockinfo has 120.
	TCP tcpSockInfo
	_   [528 - 120]byte
}
