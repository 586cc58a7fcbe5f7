wavesim_folder(kernels scheduler sim/exec)
wavesim_embed(wavesim_kernels wavesim::kernels::hip::embedded_files hip/kernel.hip.in hip/measure.cpp.in
              hip/harness.h hip/runtime.h hip/task.h hip/task_file.h)
target_link_libraries(wavesim_kernels PUBLIC ${CMAKE_DL_LIBS})
