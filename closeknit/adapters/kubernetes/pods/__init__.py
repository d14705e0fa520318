"""What each pod of a gang asks for: resources, devices, volumes, and the company of other pods."""
