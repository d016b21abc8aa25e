; TARGET gfx1250
; STRICT
; A label drains no counter, so the load in between counts as it does in straight code.
    s_cbranch_execz joined
    global_store_b64 v0, v[2:3], s[0:1]
    global_load_b32 v2, v1, s[0:1]
joined:
    v_mov_b32 v3, 0 ; EXPECT missing-wait warning source-overwritten
    s_endpgm
