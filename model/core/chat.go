package core

// This file knows pad's second consent, by which its chat messages count as instructions.

import (
	"crypto/rand"
	"encoding/hex"

	"interlock/model/consent"
	"interlock/model/evidence"
	"interlock/model/guard"
)

// generationOfArm keeps that of an arm in force, since a new one would end its chat consent.
func (s *session) generationOfArm() string {
	if kept := s.evidence.File.Record.Generation; kept != "" && s.decision.Reason == consent.ArmFile {
		return kept
	}
	var random [32]byte
	_, _ = rand.Read(random[:]) // It never fails.
	return hex.EncodeToString(random[:])
}

// chatRoutes is empty unless the session has both an arm file and a chat consent.
func (r *reader) chatRoutes(s *session) guard.Routes {
	arm := s.evidence.File.Record
	if r.w.Chats == nil || s.key.Headless() || s.evidence.File.State != consent.FileValid {
		return nil
	}
	chat, err := evidence.File(r.cache, r.w.Chats.ChatPath(s.key), func(string) (consent.File, error) { return r.w.Chats.ReadChat(s.key), nil })
	route := guard.Route{Route: guard.PadChat, State: guard.Closed, Reason: "the arm that its chat consent was given for has ended"}
	switch {
	case err == nil && chat.State == consent.FileAbsent:
		return nil
	case !arm.Armed || arm.Generation == "" || !s.decision.PadArmed:
	case chat.State != consent.FileValid:
		route.State, route.Reason = guard.Unknown, "its chat consent cannot be read"
	case chat.Record.Armed && chat.Record.Generation == arm.Generation:
		route.State, route.Reason = guard.Open, "pad takes its chat messages as instructions"
	}
	return guard.Routes{route}
}

// staleChats are the consents whose owner is dead, by their paths.
func (r *reader) staleChats(found discovery) (map[string]consent.File, error) {
	if r.w.Chats == nil {
		return nil, nil
	}
	agents, stale := map[consent.Key]consent.Reason{}, map[string]consent.File{}
	for _, s := range found.sessions {
		agents[s.key] = s.evidence.Agent
	}
	keys, err := r.w.Chats.ChatKeys()
	for _, key := range keys {
		chat := r.w.Chats.ReadChat(key)
		if chat.State != consent.FileValid {
			continue
		}
		e := consent.Evidence{
			File: chat, Socket: r.w.Processes.Socket(chat.Record.Socket), Agent: agents[key],
			Foreign: agents[key] == consent.OtherDomain, OtherNamespace: r.isFromOutside(chat.Record),
		}
		if consent.Decide(e).OwnerReason.Owner() == consent.Dead {
			stale[r.w.Chats.ChatPath(key)] = chat
		}
	}
	return stale, err
}
