; TARGET gfx950
; The linker gives the address, so the read may be of the bytes that the copy writes.
    s_mov_b32 m0, 0x1000
    s_nop 0
    global_load_lds_dword v0, s[0:1]
    v_mov_b32 v1, tile@abs32@lo
    ds_read_b32 v2, v1    ; EXPECT missing-wait warning
    s_endpgm
