from ramd.world.jit import kernel as kernel
