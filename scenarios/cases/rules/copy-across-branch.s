; TARGET gfx1010
; Across a branch LLVM 22 takes a load into LDS for a DS access, and ACO for vector memory.
; STRICT
    s_mov_b32 m0, 0
    global_load_dword v3, s[2:3] lds
    s_waitcnt vmcnt(0)
    s_cbranch_scc1 read
    s_branch store
read:
    ds_read_b32 v0, v3                                                  ; EXPECT hazard warning lds-branch-vmem
    s_endpgm
store:
    global_store_dword v3, v0, s[0:1]                                   ; EXPECT hazard warning lds-branch-vmem
    s_endpgm
