; TARGET gfx90a:xnack+
; Reduced from the `spill` kernel. LLVM 22 looks back over only a few instructions of a clause, and adds no nop.
; STRICT
    buffer_store_dword v65, off, s[96:99], 0 offset:60
    buffer_load_dword v30, off, s[96:99], 0 offset:136
    buffer_load_dword v31, off, s[96:99], 0 offset:140
    buffer_load_dword v32, off, s[96:99], 0 offset:144
    buffer_load_dword v33, off, s[96:99], 0 offset:148
    buffer_load_dword v34, off, s[96:99], 0 offset:152
    buffer_load_dword v65, off, s[96:99], 0 offset:524                  ; EXPECT hazard error vmem-clause
    s_endpgm
