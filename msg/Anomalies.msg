# Sent for every tracked image, also when it shows nothing unexpected.

std_msgs/Header header  # the image's stamp, and the base frame
Anomaly[] anomalies     # strongest first
float32 threshold       # the contrast that an anomaly had to exceed; infinite for the first few images
float32 loss            # the prediction's mean squared error, in grey levels squared; NaN for the first image
