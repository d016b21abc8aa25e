; TARGET gfx1030
; In CU mode ACO releases with this wait alone.
; STRICT
    global_store_dword v0, v1, s[0:1]
    s_waitcnt_depctr depctr_vm_vsrc(0)                                  ; EXPECT ordering
    s_barrier
    s_endpgm
