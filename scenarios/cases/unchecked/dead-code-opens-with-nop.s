; TARGET gfx1100
; The nop belongs to the dead code after it.
; STRICT
    s_branch done
    s_nop 0
    s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
done:
    s_endpgm
