-- KEYS: the index. ARGV: triples of a member, a revision of it, and whether that has work.
-- Work that is announced for a later revision stands.
for at = 1, #ARGV, 3 do
    local member, revision, busy = unpack(ARGV, at, at + 2)
    local announced = redis.call('ZSCORE', KEYS[1], member)
    if announced and tonumber(announced) <= tonumber(revision) then
        redis.call('ZADD', KEYS[1], busy == '1' and revision or 0, member)
    end
end
