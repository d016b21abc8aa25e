; TARGET gfx1100
; The message frees scratch too.
; STRICT
    scratch_store_b32 off, v1, off
    s_nop 0
    s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)                                ; EXPECT missing-wait error scratch-at-dealloc
    s_endpgm
