; TARGET gfx1250
; Reduced from the `scratch` kernel. The load may overwrite the store's address with no wait. LLVM 22 then
; takes the whole store for translated, though nothing has waited, and lets a VALU overwrite its data.
; STRICT
    scratch_store_b32 v5, v6, off
    scratch_load_b32 v5, v15, off
    v_and_b32 v6, 0x1ff, v9                                             ; EXPECT missing-wait warning source-overwritten
    s_endpgm
