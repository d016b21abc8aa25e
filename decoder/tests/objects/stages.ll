define amdgpu_ps void @pixel() #0 { ret void }
define amdgpu_cs void @compute() #1 { ret void }
define amdgpu_gfx void @callee() #1 { ret void }
attributes #0 = { "target-features"="+wavefrontsize64" }
attributes #1 = { "target-features"="+wavefrontsize32" }
