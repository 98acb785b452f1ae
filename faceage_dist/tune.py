chroma=1.0; combine=0.7; detail=1.0; own=0.6; donors=4; unlike=1.5; clutter=0.7; sharp=1.0; rough=0.7; band=3.0
lo=0.8; hi=1.8; shape=1.0; tex=1.0; offset=0.0; shape_gain=1.0
m_carry=(1,1); car=(0,0); boost=0; bs=4
