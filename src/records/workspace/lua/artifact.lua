-- Pointers to artifacts, and the uploads that have none yet.
--
-- An object's subject is the session's id (6 bytes), its life (4) and a random part (6), and names
-- its folder. A pointer is a codec byte, the version, the size, the subject and more.
-- Before an object is written, a job to discard it is queued and its upload is marked running.
-- The uploader keeps moving that job on, and the commit cancels it. A worker that gets to it first
-- marks the upload doomed, so that no pointer to a removed object is ever written.

local RUNNING, DOOMED = '\0r', '\0d'

local function discard_job(subject)
  return 'o' .. subject .. TENANT
end

local function pointer_to(subject, version, size, rest)
  return struct.pack('>Bdd', 0, version, size) .. subject .. rest
end

local function size_of(pointer)
  return pointer and struct.unpack('>d', pointer, 10) or 0
end

local function subject_of(pointer)
  return pointer and string.sub(pointer, 18, 33)
end

-- Whether the upload may still become an artifact of this life of the session.
local function running(s, subject)
  local upload = call('HGET', UPLOADS, subject)
  return upload and string.sub(upload, 1, 2) == RUNNING and struct.unpack('>I4', subject, 7) == s.life
end

-- Takes a pointer out of the counts. Its object stays a while, for downloads that have begun, and
-- in case a failover of Redis brings the pointer back.
local function retire(s, pointer)
  s.artifacts, s.artifact_bytes = s.artifacts - 1, s.artifact_bytes - size_of(pointer)
  call('ZADD', OBJECT_JOBS, int(NOW_MILLIS + 10000), discard_job(subject_of(pointer)))
end

