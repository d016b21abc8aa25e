; The wait after buffer_wbl2 is dropped where nothing else is in flight.
; BREAKS flag-before-write-back on gfx90a:xnack+
; RUN: llc -mcpu=gfx90a -mattr=+xnack -mtriple=amdgcn-amd-amdhsa -O3 < %s
; LLVM 22.1.8
; To run it: 2 workgroups of 128, %n = 5, %in[i] = (i + 1) * 0xfedcb7 for 256 words, 21504 zero bytes at %out
declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
define amdgpu_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) %out, i32 %n) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %first = mul i32 %group, 128
  %id = add i32 %first, %item
  %start11 = mul i32 %id, 922480359
  fence seq_cst
  %v1 = add i32 %id, 5120
  %v2 = getelementptr i32, ptr addrspace(1) %out, i32 %v1
  store i32 %start11, ptr addrspace(1) %v2
  ret void
}
