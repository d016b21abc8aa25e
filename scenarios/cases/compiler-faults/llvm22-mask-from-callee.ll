; The callee reads VCC as a mask. LLVM looks at each function alone, so the next write of VCC gets no wait.
; BREAKS mask-write on gfx1100 wave64
; RUN: llc -mcpu=gfx1100 -mattr=+wavefrontsize64 -mtriple=amdgcn-amd-amdhsa -O2 < %s
; LLVM 22.1.8
; To run it: 2 workgroups of 128, %n = 5, %in[i] = (i + 1) * 0xfedcb7 for 256 words, 21504 zero bytes at %out
define internal fastcc i32 @callee(ptr addrspace(1) %in, i32 %a, i32 %b) noinline {
  %index = and i32 %a, 255
  %p = getelementptr i32, ptr addrspace(1) %in, i32 %index
  %word = load i32, ptr addrspace(1) %p
  %sum = add i32 %word, %b
  ret i32 %sum
}
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) %out, i32 %n) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, 128
  %id = add i32 %first, %item
  %start9 = mul i32 %id, -1105328093
  %v1 = call fastcc i32 @callee(ptr addrspace(1) %in, i32 1, i32 1)
  %v2 = lshr i32 %v1, 20
  %v3 = or i32 %v2, 1
  %v4 = udiv i32 1, %v3
  %v5 = icmp ult i32 %start9, 1
  br i1 %v5, label %then6, label %else7
then6:
  %v9 = mul i32 1, 1
  %v10 = add i32 %v9, 1
  br label %join8
else7:
  br label %join8
join8:
  %v11 = phi i32 [%v10, %then6], [%v4, %else7]
  %v12 = add i32 %id, 3584
  %v13 = getelementptr i32, ptr addrspace(1) %out, i32 %v12
  store i32 %v11, ptr addrspace(1) %v13
  ret void
}
