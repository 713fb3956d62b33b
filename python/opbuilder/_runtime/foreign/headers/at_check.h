// Its name until torch 1.5.
#pragma once

#define AT_CHECK TORCH_CHECK
