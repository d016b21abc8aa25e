; TARGET gfx1250
; An asynchronous copy or a prefetch may not count on xcnt, so no wait may rely on it as a younger access.
; STRICT
    global_store_b32 v[0:1], v2, off
    global_load_async_to_lds_b32 v7, v[8:9], off
    global_prefetch_b8 v[8:9], off
    s_wait_xcnt 1
    v_mov_b32 v2, 0                                                     ; EXPECT missing-wait error source-overwritten
    s_endpgm
